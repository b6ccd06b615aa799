# What the local cluster's scheduler may do. It runs with nothing more, so tests notice a new need.
apiVersion: v1
kind: Namespace
metadata: {name: berth-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-scheduler, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-local-scheduler}
rules:
- apiGroups: [""]
  resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims]
  verbs: [get, list, watch]
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [pods], verbs: [delete]}
- {apiGroups: [""], resources: [pods/binding], verbs: [create]}
- apiGroups: [""]
  resources: [pods/status, nodes/status, persistentvolumes, persistentvolumeclaims]
  verbs: [patch]
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create]}
- {apiGroups: [batch], resources: [jobs], verbs: [get]}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
- {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [get]}
# For doctor.
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-local-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-local-scheduler}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: berth-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berth-local-scheduler, namespace: berth-system}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, patch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: berth-local-scheduler, namespace: berth-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-local-scheduler}
subjects: [{kind: ServiceAccount, name: berth-scheduler, namespace: berth-system}]
