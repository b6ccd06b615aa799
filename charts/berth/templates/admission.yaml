{{- if and .Values.scheduler.enabled .Values.webhook.enabled }}
{{- $fullname := include "berth.fullname" . }}
{{- $service := printf "%s-webhook" $fullname }}
{{- $host := printf "%s.%s.svc" $service .Release.Namespace }}
{{- $metadata := dict "labels" (include "berth.labels" (list . "webhook") | fromYaml) }}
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
{{- $files := list "files/admission.yaml" }}
{{- $policyApi := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" .) }}{{ $policyApi = . }}{{ end }}
{{- end }}
{{- if and $policyApi (dig "mutatingPolicy" true .Values.webhook) }}
{{- $files = append $files "files/ordinary-pods.yaml" }}
{{- end }}
{{- range $file := $files }}
{{- /* The lists go inside YAML's double quotes, so they take CEL's single ones. */}}
{{- $registration := $.Files.Get $file
      | replace "SCHEDULER_NAMES" (include "berth.schedulerNames" $ | replace "\"" "'")
      | replace "SCHEDULER_USERS" (toJson $users | replace "\"" "'")
      | replace "OWN_NAMESPACE" (quote $.Release.Namespace)
      | replace "INSTANCE" (include "berth.instance" $)
      | replace "POLICY_API" $policyApi
      | fromYaml }}
{{- range $object := required (toString $registration.Error) $registration.items }}
{{- $_ := set $object "metadata" (merge (dict "name" (replace "berth" $fullname $object.metadata.name)) $metadata) }}
{{- range $hook := $object.webhooks }}
{{- $path := trimPrefix "WEBHOOK_URL" $hook.clientConfig.url }}
{{- $_ := set $hook "clientConfig" (dict "service" (dict "name" $service "namespace" $.Release.Namespace "path" $path)) }}
{{- with $caBundle }}{{ $_ := set $hook.clientConfig "caBundle" . }}{{ end }}
{{- with concat (dig "namespaceSelector" "matchExpressions" list $hook) $scope }}
{{- $_ := set $hook "namespaceSelector" (dict "matchExpressions" .) }}
{{- end }}
{{- end }}
{{- if hasSuffix "PolicyBinding" $object.kind }}
{{- $_ := set $object.spec "policyName" $object.metadata.name }}
{{- with $scope }}
{{- $_ := set $object.spec "matchResources" (dict "namespaceSelector" (dict "matchExpressions" .)) }}
{{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
