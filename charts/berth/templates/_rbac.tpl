{{/* A role and its binding. Takes a dict: root, suffix, account, rules, and namespace unless the
     role is for the whole cluster. Without an account, every authenticated user gets it. */}}
{{- define "berth.grant" }}
{{- $name := printf "%s-%s" (include "berth.fullname" .root) .suffix }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "berth.labels" (list .root (.account | default "scheduler")) | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- .rules | trim | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
{{- if .account }}
- kind: ServiceAccount
  name: {{ include "berth.fullname" .root }}-{{ .account }}
  namespace: {{ quote .root.Release.Namespace }}
{{- else }}
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- end }}
{{- end }}

{{/* Pods inherit these objects' annotations. */}}
{{- define "berth.rules.owners" }}
- {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
- {apiGroups: [apps], resources: [replicasets, deployments, statefulsets, daemonsets], verbs: [get]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
- {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [get]}
- {apiGroups: [scheduling.k8s.io], resources: [podgroups, workloads], verbs: [get]}
{{- range .Values.scheduler.extraOwners }}
- {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [get]}
{{- end }}
{{- end }}

{{- define "berth.rules.user" }}
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
- {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, patch, delete]}
{{- include "berth.rules.owners" . }}
{{- end }}

{{/* With no right to NetworkPolicies, since a second one would widen the first. */}}
{{- define "berth.rules.ownNamespace" }}
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete, deletecollection]}
- {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, delete, deletecollection]}
- {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list]}
{{- end }}

{{- define "berth.rules.issuer" }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, create, patch]}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: [default], verbs: [get]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], resourceNames: [berth-egress], verbs: [create, patch]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create, patch, delete]}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [{{ include "berth.fullname" . }}-own-namespace]
  verbs: [bind]
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}

{{- define "berth.rules.accounts" }}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [list, create, patch, delete]}
- {apiGroups: [""], resources: [serviceaccounts/token], verbs: [create]}
{{- end }}

{{- define "berth.rules.workloads" }}
- {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- include "berth.rules.owners" . }}
{{- if ne (.Values.scheduler.config.mode | default "") "observe" }}
- {apiGroups: [""], resources: [pods], verbs: [delete]}
- {apiGroups: [""], resources: [pods/binding, pods/eviction], verbs: [create]}
- {apiGroups: [""], resources: [pods/status, pods/resize, persistentvolumeclaims], verbs: [patch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, patch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}
{{- end }}
{{- end }}

{{- define "berth.rules.cluster" }}
- {apiGroups: [""], resources: [nodes, namespaces, persistentvolumes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [patch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses, devicetaintrules, resourceslices, resourceclaims], verbs: [list, watch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
{{- if ne (.Values.scheduler.config.mode | default "") "observe" }}
{{- /* Kubernetes asks for this right in the whole cluster. It allows nothing without that on a claim's status. */}}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims/binding], verbs: [patch]}
{{- end }}
{{- if dig "nodes" "publishCondition" false .Values.scheduler.config }}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{- end }}
{{- end }}

{{- define "berth.rules.home" }}
{{- $instance := include "berth.instance" . }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote $instance }}], verbs: [get, update]}
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $instance }}-status, {{ $instance }}-admission], verbs: [get, patch]}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ $instance }}-hold], verbs: [get, patch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
{{- if or .Values.slurm.slurmdPodsBeside (include "berth.hasAgent" .) }}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
{{- end }}
{{- end }}

{{- define "berth.rules.status" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "berth.instance" . }}-status]
  verbs: [get, list, watch]
{{- end }}

{{- define "berth.rules.webhook" }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
{{- end }}
