{{- if .Values.scheduler.enabled }}
# The scheduler fills this in, so that an upgrade or `helm template` never changes the key.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "berth.instance" . }}-hold
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "berth.labels" (list . "scheduler") | nindent 4 }}
{{- end }}
