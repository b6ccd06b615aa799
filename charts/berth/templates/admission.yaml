{{- if and .Values.scheduler.enabled .Values.webhook.enabled }}
{{- $fullname := include "berth.fullname" . }}
{{- $service := printf "%s-webhook" $fullname }}
{{- $host := printf "%s.%s.svc" $service .Release.Namespace }}
{{- $metadata := dict "name" $fullname "labels" (include "berth.labels" (list . "webhook") | fromYaml) }}
{{- $caBundle := "" }}

{{- if eq .Values.webhook.certificate.source "cert-manager" }}
{{- $_ := set $metadata "annotations" (dict "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $service)) }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "berth.metadata" (list . "webhook" "webhook") | nindent 2 }}
spec:
  secretName: {{ $service }}
  dnsNames: [{{ $host }}]
  issuerRef: {{ .Values.webhook.certificate.issuerRef | default (dict "name" $service) | toJson }}
{{- if not .Values.webhook.certificate.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "berth.metadata" (list . "webhook" "webhook") | nindent 2 }}
spec: {selfSigned: {}}
{{- end }}

{{- else }}
{{- /* Made once: an upgrade keeps what it finds. */}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $service).data }}
{{- if not $data }}
{{- $ca := genCA "berth-webhook-ca" 3650 }}
{{- $pair := genSignedCert "berth-webhook" nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
{{- $caBundle = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata: {{- include "berth.metadata" (list . "webhook" "webhook") | nindent 2 }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}

{{- $scope := list }}
{{- with include "berth.namespaces" . | fromJsonArray }}
{{- $scope = list (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .) }}
{{- end }}
{{- $users := append .Values.webhook.trustedUsers (printf "system:serviceaccount:%s:%s-scheduler" .Release.Namespace $fullname) }}
{{- /* The lists go inside YAML's double quotes, so they take CEL's single ones. */}}
{{- $registration := .Files.Get "files/admission.yaml"
      | replace "SCHEDULER_NAMES" (include "berth.schedulerNames" . | replace "\"" "'")
      | replace "SCHEDULER_USERS" (toJson $users | replace "\"" "'")
      | replace "OWN_NAMESPACE" (quote .Release.Namespace)
      | fromYaml }}
{{- range $object := required (toString $registration.Error) $registration.items }}
{{- $_ := set $object "metadata" $metadata }}
{{- range $hook := $object.webhooks }}
{{- $path := trimPrefix "WEBHOOK_URL" $hook.clientConfig.url }}
{{- $_ := set $hook "clientConfig" (dict "service" (dict "name" $service "namespace" $.Release.Namespace "path" $path)) }}
{{- with $caBundle }}{{ $_ := set $hook.clientConfig "caBundle" . }}{{ end }}
{{- with concat (dig "namespaceSelector" "matchExpressions" list $hook) $scope }}
{{- $_ := set $hook "namespaceSelector" (dict "matchExpressions" .) }}
{{- end }}
{{- end }}
{{- if eq $object.kind "ValidatingAdmissionPolicyBinding" }}
{{- $_ := set $object.spec "policyName" $fullname }}
{{- with $scope }}
{{- $_ := set $object.spec "matchResources" (dict "namespaceSelector" (dict "matchExpressions" .)) }}
{{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
