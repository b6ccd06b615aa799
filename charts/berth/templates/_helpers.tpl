{{- define "berth.fullname" -}}
{{- .Values.fullnameOverride | default .Release.Name | replace "." "-" | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{/* Marks this installation's jobs in Slurm, and names its Lease. */}}
{{- define "berth.instance" -}}
{{- .Values.scheduler.config.instance | default .Release.Name | replace "." "-" -}}
{{- end -}}

{{- define "berth.image" -}}
{{- printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) -}}
{{- end -}}

{{/* Takes (list $ COMPONENT). Only the scheduler has the bare name, which runbooks select by. */}}
{{- define "berth.selector" -}}
{{- $root := first . -}}
{{- $name := $root.Values.nameOverride | default $root.Chart.Name -}}
app.kubernetes.io/name: {{ eq (last .) "scheduler" | ternary $name (printf "%s-%s" $name (last .)) | quote }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "berth.labels" -}}
{{ include "berth.selector" . }}
app.kubernetes.io/part-of: berth
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{/* Takes (list $ SUFFIX COMPONENT). */}}
{{- define "berth.metadata" -}}
name: {{ include "berth.fullname" (first .) }}-{{ index . 1 }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "berth.labels" . | nindent 2 }}
{{- end -}}

{{/* A list, or a text with commas, as a JSON list. */}}
{{- define "berth.list" -}}
{{- if kindIs "slice" . -}}
{{- toJson . -}}
{{- else -}}
{{- . | default "" | toString | nospace | splitList "," | compact | toJson -}}
{{- end -}}
{{- end -}}

{{- define "berth.schedulerNames" -}}
{{- $names := include "berth.list" .Values.scheduler.name | fromJsonArray -}}
{{- $more := include "berth.list" (dig "scheduler" "name" "" .Values.scheduler.config) | fromJsonArray -}}
{{- concat $names $more | uniq | default (list "slurm-scheduler") | toJson -}}
{{- end -}}

{{/* The namespaces in scope, as a JSON list that is empty for the whole cluster. */}}
{{- define "berth.namespaces" -}}
{{- if eq .Values.scheduler.scope.type "cluster" -}}
[]
{{- else -}}
{{- include "berth.list" .Values.scheduler.scope.namespaces | fromJsonArray | uniq | default (list .Release.Namespace) | toJson -}}
{{- end -}}
{{- end -}}

{{/* Empty unless the node agent runs. An observer binds no pod for it to pin. */}}
{{- define "berth.hasAgent" -}}
{{- $config := .Values.scheduler.config -}}
{{- if and (.Values.agent).enabled (dig "confinement" "enabled" true $config) (ne ($config.mode | default "") "observe") }}true{{ end -}}
{{- end -}}

{{/* Empty unless the issuer runs. */}}
{{- define "berth.hasIssuer" -}}
{{- if and .Values.scheduler.enabled (.Values.credentials).enabled }}true{{ end -}}
{{- end -}}

{{- define "berth.usersProfile" -}}
{{- .Values.credentials.profile | default "slurm-users" -}}
{{- end -}}

{{/* The part of the configuration that the value `credentials` gives. */}}
{{- define "berth.credentialsConfig" -}}
{{- $values := .Values.credentials -}}
{{- if not (and .Values.webhook.enabled (eq .Values.scheduler.scope.type "cluster")) -}}
{{- fail "credentials.enabled needs webhook.enabled and scheduler.scope.type=cluster, or users' pods could bypass Slurm" -}}
{{- end -}}
credentials:
  users: {{ toJson $values.users }}
  profile: {{ include "berth.usersProfile" . | quote }}
  podSecurity: {{ $values.podSecurity }}
  apiServer: {{ quote $values.apiServer }}
{{- if not $values.profile }}
profileConfig:
  slurm-users:
    slurmVariables: true
    network: {egress: {default: internet, modes: {internet: {type: internet}}}}
{{- end }}
{{- end -}}

{{- define "berth.holdUrls" -}}
{{- $service := .Values.hold.service -}}
{{- $host := $service.clusterIP | default (printf "%s-hold.%s.svc" (include "berth.fullname" .) .Release.Namespace) -}}
{{- $own := printf (contains ":" $host | ternary "http://[%s]:%d" "http://%s:%d") $host (int $service.port) -}}
{{- include "berth.list" (.Values.hold.url | default (dig "placeholder" "holdUrl" "" .Values.scheduler.config) | default $own) -}}
{{- end -}}

{{- define "berth.config" -}}
{{- $config := deepCopy .Values.scheduler.config -}}
{{- if or (hasKey $config "namespace") (dig "scheduler" "scope" "" $config) -}}
{{- fail "scheduler.config may not set namespace or scheduler.scope, since the RBAC must follow them: use --namespace and the value scheduler.scope" -}}
{{- end -}}
{{- if and (not (dig "leaderElection" "enabled" true $config)) (gt (int .Values.scheduler.replicas) 1) -}}
{{- fail "without leaderElection, scheduler.replicas must be 1" -}}
{{- end -}}
{{- if include "berth.hasIssuer" . -}}
{{- $config = mergeOverwrite (include "berth.credentialsConfig" . | fromYaml) $config -}}
{{- end -}}
{{- $scope := dict "type" .Values.scheduler.scope.type "namespaces" (include "berth.namespaces" . | fromJsonArray) -}}
{{- mergeOverwrite $config (dict
      "instance" (include "berth.instance" .)
      "namespace" .Release.Namespace
      "scheduler" (dict "name" (include "berth.schedulerNames" . | fromJsonArray) "scope" $scope)
      "placeholder" (dict "holdUrl" (include "berth.holdUrls" . | fromJsonArray))
      "namespaceUsers" (deepCopy (.Values.namespaceUsers | default dict))
      "profileConfig" (deepCopy .Values.profileConfig)) | toYaml -}}
{{- end -}}
