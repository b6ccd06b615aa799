{{- range $component := list "scheduler" "webhook" }}
{{- if and $.Values.scheduler.enabled (get $.Values $component).enabled }}
{{- if $.Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "berth.metadata" (list $ $component $component) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "berth.selector" (list $ $component) | nindent 6 }}
{{- end }}
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "berth.metadata" (list $ $component $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "berth.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: metrics}]
    from: {{ toJson $.Values.networkPolicy.metricsFrom }}
  {{- if eq $component "scheduler" }}
  - ports: [{port: hold}]
    from: {{ toJson $.Values.networkPolicy.holdFrom }}
  - ports: [{port: 6818}] # The controller tells sackd of a new configuration on SlurmdPort.
  {{- else }}
  - ports: [{port: https}] # No selector can name the API servers.
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
