{{- if .Values.scheduler.enabled }}
{{- $home := .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" (list . "scheduler" "scheduler") | nindent 2 }}
{{- $scheduler := dict "root" . "account" "scheduler" }}
{{- include "berth.grant" (merge (dict "suffix" "cluster" "rules" (include "berth.rules.cluster" .)) $scheduler) }}
{{- include "berth.grant" (merge (dict "suffix" "home" "namespace" $home "rules" (include "berth.rules.home" .)) $scheduler) }}
{{- range include "berth.namespaces" . | fromJsonArray | default (list "") }}
{{- include "berth.grant" (merge (dict "suffix" "workloads" "namespace" . "rules" (include "berth.rules.workloads" $)) $scheduler) }}
{{- end }}

{{- /* The webhook and `kubectl berth` read what the scheduler publishes. */}}
{{- include "berth.grant" (dict "root" . "suffix" "status" "namespace" $home "rules" (include "berth.rules.status" .)) }}

{{- /* All that `kubectl berth` needs in a namespace. Nobody has it until an operator binds it. */}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "berth.fullname" . }}-user
  labels: {{- include "berth.labels" (list . "plugin") | nindent 4 }}
rules: {{- include "berth.rules.user" . }}

{{- if .Values.webhook.enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" (list . "webhook" "webhook") | nindent 2 }}
{{- include "berth.grant" (dict "root" . "account" "webhook" "suffix" "webhook" "rules" (include "berth.rules.webhook" .)) }}
{{- range include "berth.namespaces" . | fromJsonArray | default (list "") }}
{{- include "berth.grant" (dict "root" $ "account" "webhook" "suffix" "webhook-owners" "namespace" . "rules" (include "berth.rules.owners" $)) }}
{{- end }}
{{- end }}
{{- end }}
