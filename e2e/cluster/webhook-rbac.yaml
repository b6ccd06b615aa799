# What the local cluster's webhook may do.
apiVersion: v1
kind: List
items:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: berth-local-webhook}
  rules: [{apiGroups: [""], resources: [namespaces], verbs: [get]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: berth-local-webhook}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-local-webhook}
  subjects: &webhook [{kind: ServiceAccount, name: berth-webhook, namespace: berth-system}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: berth-local-webhook, namespace: berth-system}
  rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [berth-status], verbs: [list, watch]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: berth-local-webhook, namespace: berth-system}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-local-webhook}
  subjects: *webhook
# `kubectl berth` reads the profiles from the scheduler's status.
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: berth-local-status-readers, namespace: berth-system}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-local-webhook}
  subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}]
