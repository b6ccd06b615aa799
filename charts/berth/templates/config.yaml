{{- if .Values.scheduler.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.metadata" (list . "config" "scheduler") | nindent 2 }}
data:
  config.yaml: | {{- include "berth.config" . | nindent 4 }}
  {{- with .Values.slurm.passwd }}
  passwd: | {{- concat (list "root:x:0:0::/:/bin/false" "nobody:x:65534:65534::/:/bin/false") . | join "\n" | nindent 4 }}
  {{- end }}
  {{- with .Values.slurm.group }}
  group: | {{- concat (list "root:x:0:" "nogroup:x:65534:") . | join "\n" | nindent 4 }}
  {{- end }}
{{- end }}
