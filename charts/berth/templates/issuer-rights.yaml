{{- if include "berth.hasIssuer" . }}
{{- $fullname := include "berth.fullname" . }}
{{- $instance := include "berth.instance" . }}
{{- $labels := include "berth.labels" (list . "issuer") | fromYaml | toJson }}
apiVersion: v1
kind: Namespace
metadata: {name: {{ $instance }}-credentials, labels: {{ $labels }}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" (list . "issuer" "issuer") | nindent 2 }}
{{- include "berth.grant" (dict "root" . "account" "issuer" "suffix" "issuer" "rules" (include "berth.rules.issuer" .)) }}
{{- include "berth.grant" (dict "root" . "account" "issuer" "suffix" "issuer" "namespace" (print $instance "-credentials") "rules" (include "berth.rules.accounts" .)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $fullname }}-own-namespace, labels: {{ $labels }}}
rules: {{- include "berth.rules.ownNamespace" . }}
---
# RBAC cannot limit a right to the namespaces that are yet to be made. This does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ $fullname }}-issuer, labels: {{ $labels }}}
spec:
  matchConstraints:
    resourceRules:
    - apiGroups: ["", rbac.authorization.k8s.io, networking.k8s.io]
      apiVersions: [v1]
      resources: [namespaces, rolebindings, networkpolicies]
      operations: [CREATE, UPDATE, DELETE]
  matchConditions:
  - name: the-issuer
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ $fullname }}-issuer'
  variables:
  - name: namespaces
    expression: >-
      request.kind.kind != 'Namespace' ? [dyn(namespaceObject)] :
      oldObject == null ? [object] : [object, oldObject]
  validations:
  - expression: >-
      variables.namespaces.all(it, it.metadata.name.matches('^{{ $instance }}-user-[1-9][0-9]*$') &&
        it.metadata.?labels[?'berth.slurm/issuer'].orValue('') == '{{ $instance }}')
    reason: Forbidden
    message: Berth's issuer may write only in the namespaces that it makes
  - expression: >-
      request.kind.kind != 'Namespace' || (
        object.metadata.labels['berth.slurm/profile'] == '{{ include "berth.usersProfile" . }}' &&
        object.metadata.labels['pod-security.kubernetes.io/enforce'] == '{{ .Values.credentials.podSecurity | default "baseline" }}' &&
        object.metadata.name == '{{ $instance }}-user-' + object.metadata.annotations['berth.slurm/users'])
    reason: Forbidden
    message: Berth's issuer must give a namespace its one user, and the chart's profile and Pod Security level
  - expression: >-
      request.kind.kind != 'RoleBinding' || object == null || (
        object.roleRef.kind == 'ClusterRole' && object.roleRef.name == '{{ $fullname }}-own-namespace' &&
        object.subjects.all(it, it.kind == 'ServiceAccount' && it.namespace == '{{ $instance }}-credentials'))
    reason: Forbidden
    message: Berth's issuer may bind only the users' role, to its own accounts
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ $fullname }}-issuer, labels: {{ $labels }}}
spec: {policyName: {{ $fullname }}-issuer, validationActions: [Deny]}
---
# What Pod Security's baseline leaves open: mounting any file server, and pushing pods off a Node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ $fullname }}-own-namespace, labels: {{ $labels }}}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    namespaceSelector:
      matchLabels: {berth.slurm/issuer: {{ quote $instance }}}
  validations:
  - expression: >-
      object.spec.?volumes.orValue([]).all(it, has(it.emptyDir) || has(it.configMap) || has(it.secret) ||
        has(it.downwardAPI) || has(it.projected) || has(it.image) || has(it.persistentVolumeClaim))
    reason: Forbidden
    message: >-
      a volume here must be an emptyDir, configMap, secret, downwardAPI, projected, image or
      persistentVolumeClaim: for shared storage, have an administrator make a claim
  - expression: "!object.spec.?priorityClassName.orValue('').startsWith('system-')"
    reason: Forbidden
    message: "priorityClassName names a class of Kubernetes' own: remove it"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ $fullname }}-own-namespace, labels: {{ $labels }}}
spec: {policyName: {{ $fullname }}-own-namespace, validationActions: [Deny]}
{{- end }}
