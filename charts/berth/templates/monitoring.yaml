{{- if .Values.scheduler.enabled }}
{{- $monitoring := .Values.monitoring }}
{{- range $component := list "scheduler" "webhook" }}
{{- if (get $.Values $component).enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" (list $ (print $component "-metrics") $component) | nindent 2 }}
spec:
  clusterIP: None
  ports: [{name: metrics, port: 8080, targetPort: metrics}]
  selector: {{- include "berth.selector" (list $ $component) | nindent 4 }}
{{- end }}
{{- end }}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "berth.metadata" (list . "metrics" "scheduler") | nindent 2 }}
  {{- with $monitoring.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/part-of: berth
      app.kubernetes.io/instance: {{ quote .Release.Name }}
  endpoints: [{port: metrics, interval: {{ quote $monitoring.serviceMonitor.interval }}}]
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "berth.metadata" (list . "alerts" "scheduler") | nindent 2 }}
  {{- with $monitoring.alerts.labels }}{{ toYaml . | nindent 4 }}{{ end }}
{{- $own := printf "namespace=%q, job=~\"%s-(scheduler|webhook)-metrics\"" .Release.Namespace (include "berth.fullname" .) }}
{{- $longest := printf "> %d" ($monitoring.alerts.longestWaitSeconds | default 3600 | int64) }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "job=~\".+\"" $own | replace "> 3600" $longest | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "berth.metadata" (list . "dashboard" "scheduler") | nindent 2 }}
  {{- with $monitoring.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  berth.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
{{- end }}
