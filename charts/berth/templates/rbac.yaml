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

{{- if .Values.webhook.enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" (list . "webhook" "webhook") | nindent 2 }}
{{- include "berth.grant" (dict "root" . "account" "webhook" "suffix" "webhook" "rules" (include "berth.rules.webhook" .)) }}
{{- end }}
{{- end }}
