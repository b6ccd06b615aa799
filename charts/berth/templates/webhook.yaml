{{- if and .Values.scheduler.enabled .Values.webhook.enabled }}
{{- $component := list . "webhook" }}
{{- $needsUsers := false }}
{{- range (include "berth.config" . | fromYaml).profileConfig }}
{{- if (.).runAsSlurmUser }}{{ $needsUsers = true }}{{ end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" (list . "webhook" "webhook") | nindent 2 }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "berth.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" $component | nindent 8 }}
      annotations:
        # It would see the change itself, but up to a minute after the scheduler.
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum | quote }}
        {{- with .Values.webhook.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "berth.podSettings" $component | nindent 6 }}
      {{- with and $needsUsers (include "berth.userSidecar" .) }}
      initContainers: {{- trim . | nindent 6 }}
      {{- end }}
      containers:
      - name: webhook
        {{- include "berth.containerSettings" (list . 65534 list) | nindent 8 }}
        command: [berth-webhook]
        args:
        - --config=/etc/berth/config.yaml
        - --tls-cert=/etc/berth-tls/tls.crt
        - --tls-key=/etc/berth-tls/tls.key
        ports:
        - {name: https, containerPort: 9443}
        - {name: metrics, containerPort: 8082}
        {{- include "berth.probes" . | nindent 8 }}
        lifecycle:
          preStop:
            sleep: {seconds: 3} # Until the API servers have stopped calling this pod.
        resources: {{ toJson .Values.webhook.resources }}
        volumeMounts:
        - {name: config, mountPath: /etc/berth, readOnly: true}
        - {name: tls, mountPath: /etc/berth-tls, readOnly: true}
        {{- if $needsUsers }}{{ include "berth.userMounts" . | indent 8 }}{{ end }}
      volumes:
      - name: config
        configMap: {name: {{ include "berth.fullname" . }}-config}
      - name: tls
        secret: {secretName: {{ include "berth.fullname" . }}-webhook}
      {{- if $needsUsers }}{{ include "berth.userVolumes" . | indent 6 }}{{ end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" (list . "webhook" "webhook") | nindent 2 }}
spec:
  ports: [{name: https, port: 443, targetPort: https}]
  selector: {{- include "berth.selector" $component | nindent 4 }}
{{- end }}
