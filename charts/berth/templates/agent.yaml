{{- if and .Values.scheduler.enabled (include "berth.hasAgent" .) }}
{{- $component := list . "agent" }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "berth.metadata" (list . "agent" "agent") | nindent 2 }}
spec:
  # On a Node without NRI its pod is never Ready, which must hold up no rollout. Pods stay within
  # their limits while it is away.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 100%}
  selector:
    matchLabels: {{- include "berth.selector" $component | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" $component | nindent 8 }}
        berth.slurm/agent: "true"
      {{- with .Values.agent.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 5
      {{- include "berth.placement" $component | nindent 6 }}
      containers:
      - name: agent
        {{- include "berth.containerSettings" (list . 0 list) | nindent 8 }}
        command: [berth-agent]
        args:
        - --instance={{ include "berth.instance" . }}
        - --cgroup-root=/host/cgroup
        {{- range include "berth.namespaces" . | fromJsonArray }}
        - --namespace={{ . }}
        {{- end }}
        {{- if .Values.webhook.enabled }}
        - --let-pods-burst
        {{- end }}
        readinessProbe:
          tcpSocket: {port: 8083}
          periodSeconds: 5
          failureThreshold: 1
        resources: {{ toJson .Values.agent.resources }}
        volumeMounts:
        - {name: nri, mountPath: /var/run/nri, readOnly: true}
        - {name: cgroups, mountPath: /host/cgroup, readOnly: {{ not .Values.webhook.enabled }}}
      volumes:
      - name: nri
        hostPath: {path: {{ quote .Values.agent.nriFolder }}, type: DirectoryOrCreate}
      - name: cgroups
        hostPath: {path: /sys/fs/cgroup, type: Directory}
{{- end }}
