{{- if .Values.scheduler.enabled }}
apiVersion: v1
kind: Pod
metadata:
  {{- include "berth.metadata" (list . "task" "task") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  {{- include "berth.podSettings" (list . "scheduler") | nindent 2 }}
  {{- include "berth.slurmAccess" . | nindent 2 }}
  containers:
  - name: doctor
    {{- $arguments := list "doctor" }}
    {{- with dig "doctor" "user" "" .Values.AsMap }}
    {{- $arguments = append $arguments (printf "--user=%v" (kindIs "string" . | ternary . (int64 .))) }}
    {{- end }}
    {{- include "berth.schedulerContainer" (list . $arguments) | nindent 4 }}
---
# Nobody would end a placeholder that outlived Berth, and its guard would drain the node.
# This pod has the name of the one above, so that it replaces it: Helm would leave that one behind.
apiVersion: v1
kind: Pod
metadata:
  {{- include "berth.metadata" (list . "task" "task") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  restartPolicy: Never
  {{- include "berth.podSettings" (list . "scheduler") | nindent 2 }}
  {{- include "berth.slurmAccess" . | nindent 2 }}
  containers:
  - name: uninstall
    {{- $evict := eq .Values.uninstall.pods "evict" | ternary (list "--evict") list }}
    {{- include "berth.schedulerContainer" (list . (prepend $evict "vacate")) | nindent 4 }}
{{- end }}
