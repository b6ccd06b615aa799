{{- if .Values.scheduler.enabled }}
{{- $component := list . "scheduler" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" (list . "scheduler" "scheduler") | nindent 2 }}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  {{- if dig "leaderElection" "enabled" true .Values.scheduler.config }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- else }}
  strategy: {type: Recreate}
  {{- end }}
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
      - name: scheduler
        {{- include "berth.schedulerContainer" (list . list) | nindent 8 }}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: hold, containerPort: 8081}
        {{- include "berth.probes" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" (list . "hold" "scheduler") | nindent 2 }}
  annotations: {{ toJson .Values.hold.service.annotations }}
spec:
  {{- with .Values.hold.service }}
  type: {{ .type }}
  {{- with .clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  ports:
  - name: hold
    port: {{ .port }}
    targetPort: hold
    {{- with .nodePort }}
    nodePort: {{ . }}
    {{- end }}
  {{- if include "berth.hasIssuer" $ }}
  - name: issuer
    port: {{ add1 .port }}
    targetPort: issuer
    {{- with .nodePort }}
    nodePort: {{ add1 . }}
    {{- end }}
  {{- end }}
  {{- end }}
  # A leader that has lost sight of Slurm or the API server must still tell guards to wait.
  publishNotReadyAddresses: true
  {{- if include "berth.hasIssuer" . }}
  # Each port leads only to the pods that have a port of its name.
  selector:
    app.kubernetes.io/instance: {{ quote .Release.Name }}
    app.kubernetes.io/part-of: berth
  {{- else }}
  selector: {{- include "berth.selector" $component | nindent 4 }}
  {{- end }}
---
# The scheduler fills these two in. They are made here so that uninstalling removes them.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ include "berth.instance" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "berth.labels" $component | nindent 4 }}
{{- range list "status" "admission" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.instance" $ }}-{{ . }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "berth.labels" (list $ (printf "berth-%s" .)) | nindent 4 }}
{{- end }}
{{- end }}
