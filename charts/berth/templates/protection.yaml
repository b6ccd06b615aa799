{{- range $component, $values := dict "scheduler" .Values.scheduler "webhook" .Values.webhook "issuer" .Values.credentials }}
{{- if and $.Values.scheduler.enabled ($values).enabled }}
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
  {{- if ne $component "webhook" }}
  - ports: [{port: {{ eq $component "issuer" | ternary "issuer" "hold" }}}]
    from: {{ toJson $.Values.networkPolicy.holdFrom }}
  - ports: [{port: 6818}] # The controller tells sackd of a new configuration on SlurmdPort.
  {{- else }}
  - ports: [{port: https}] # No selector can name the API servers.
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
