{{- if include "berth.hasIssuer" . }}
{{- $component := list . "scheduler" "issuer" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" (list . "issuer" "issuer") | nindent 2 }}
spec:
  replicas: {{ .Values.credentials.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "berth.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" $component | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum | quote }}
        {{- with .Values.scheduler.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "berth.podSettings" $component | nindent 6 }}
      {{- include "berth.slurmAccess" . | nindent 6 }}
      containers:
      - name: issuer
        {{- $role := printf "--role=%s-own-namespace" (include "berth.fullname" .) }}
        {{- include "berth.schedulerContainer" (list . (list "issuer" $role)) | nindent 8 }}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: issuer, containerPort: 8443}
        {{- include "berth.probes" . | nindent 8 }}
{{- end }}
