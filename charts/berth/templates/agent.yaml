{{- if and .Values.scheduler.enabled (include "berth.hasAgent" .) }}
{{- $component := list . "agent" }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "berth.metadata" (list . "agent" "agent") | nindent 2 }}
spec:
  # Pods stay within their limits while it is away.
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
      # A Node without NRI must not hold up `helm --wait`, so its pod is Ready too. The agent has no
      # token, and so the scheduler learns of such a Node from this container's last words.
      initContainers:
      - name: find-nri
        {{- include "berth.containerSettings" (list . 0 list) | nindent 8 }}
        command:
        - sh
        - -ec
        - |
          rm -f /found/no-nri
          test -S /var/run/nri/nri.sock || printf 'no NRI' | tee /found/no-nri /dev/termination-log
        resources: {{ toJson .Values.agent.resources }}
        volumeMounts:
        - {name: nri, mountPath: /var/run/nri, readOnly: true}
        - {name: found, mountPath: /found}
      containers:
      - name: agent
        {{- include "berth.containerSettings" (list . 0 list) | nindent 8 }}
        command: [berth-agent]
        args:
        - --instance={{ include "berth.instance" . }}
        - --cgroup-root=/host/cgroup
        - --ready-if-exists=/found/no-nri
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
        - {name: found, mountPath: /found, readOnly: true}
        - {name: cgroups, mountPath: /host/cgroup, readOnly: {{ not .Values.webhook.enabled }}}
      volumes:
      - name: nri
        hostPath: {path: {{ quote .Values.agent.nriFolder }}, type: DirectoryOrCreate}
      - name: found
        emptyDir: {}
      - name: cgroups
        hostPath: {path: /sys/fs/cgroup, type: Directory}
{{- end }}
