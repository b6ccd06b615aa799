# The scheduler pods' app.kubernetes.io/name. SUNK's runbooks select sunk-scheduler.
nameOverride: ""
# The prefix of every object's name. Default: the release's name.
fullnameOverride: ""

# Built from the repository's Dockerfile.
image:
  repository: localhost/berth
  tag: "" # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
  # amd64 or arm64: the one that it was built for. Set it if the cluster has both, as one with GB200
  # nodes has, and Berth's pods keep to Nodes that can run them.
  architecture: ""
imagePullSecrets: []

slurm:
  auth:
    type: slurm # slurm (a sackd sidecar) or munge (a munged sidecar).
    # An existing Secret in the release's namespace.
    secretName: slurm-auth-slurm
    secretKey: "" # Default: slurm.key or munge.key.
  # HOST[:PORT] of the controller. Berth learns of any backup from there.
  confServer: slurm-controller:6817
  # Instead of confServer: an existing ConfigMap with slurm.conf and the files that it includes.
  confConfigMap: ""
  # For a Slurm with TLSType=tls/s2n. The image must be built on a Slurm that has that plugin.
  tls:
    caSecretName: "" # An existing Secret with the certificate of Slurm's authority.
    caSecretKey: ca.crt
    parameters: "" # Further TLSParameters, such as security_policy_version=20240503.
  # If given, these lines replace the image's /etc/passwd and /etc/group, for example
  # "alice:x:2001:2001::/:/bin/false".
  passwd: []
  group: []
  # The site's users, so that user-id and group-id take names. A controller with
  # AuthInfo=use_client_ids, such as Slinky's, also needs Berth to know every uid that pods use.
  users:
    # Instead of passwd and group: an existing ConfigMap with whole files of those names, root
    # included. Restart the scheduler after editing it.
    configMap: ""
    sssd:
      # An existing Secret with sssd.conf. With it, a sidecar runs sssd.
      secretName: ""
      secretKey: sssd.conf
      image: "" # Any that has sssd and sh, such as Slinky's login image.
  # In namespace scope: slurmd runs in pods of the release's namespace. Berth may then read those
  # pods, to find each Slurm node's Node and the room that is left on it.
  slurmdPodsBeside: false
  # Overrides the KillWait that Berth reads from the controller, for example 30s.
  killWait: ""
  # Of the sidecar.
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}

scheduler:
  enabled: true
  # One name, or a list. Default: slurm-scheduler.
  name: ""
  scope:
    type: cluster # cluster or namespace.
    # For type namespace: a list, or names with commas between. Default: the release's namespace.
    namespaces: []
  # Any of Berth's configuration, such as scheduler.gpuTypes or placeholder.kind.
  config: {}
  # Further kinds of object whose annotations their pods inherit, such as
  # {apiGroups: [ray.io], resources: [rayclusters, rayjobs]}. Berth gets the right to read them.
  extraOwners: []
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}
  extraArgs: []
  extraVolumes: []
  extraVolumeMounts: [] # Of both the scheduler and its sidecar.
  hostAliases: []
  dnsConfig: {}
  nodeSelector: {}
  tolerations: []
  affinity: {} # Default: replicas prefer different nodes.
  priorityClassName: ""
  podAnnotations: {}

# Whom pods may be in Slurm, by the name of their namespace: {team: alice}, {user-NAME: NAME}, or
# {"sandbox-*": "*"} for anyone but root. A namespace's annotation berth.slurm/users comes first.
# With neither, its pods get no job.
namespaceUsers: {}

profileConfig: {}

# Lets Slurm's users and jobs make pods with `berth kubeconfig`, each user in a namespace of their
# own. Its pods run where the scheduler's do, and it is served on the port after the hold's.
credentials:
  enabled: false
  users: "*" # Names, uids and ranges, with commas. Root and SlurmUser are always refused.
  # Imposed on those namespaces. Default: slurm-users, which reaches only the internet and DNS.
  profile: ""
  podSecurity: baseline # Or restricted.
  # The API server's URL, as compute and login nodes reach it. Default: the address of its Service.
  apiServer: ""
  replicas: 2
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}

# Where the guard and batch placeholders ask whether a pod is gone. A job keeps the address that it
# was submitted with, so keep it stable.
hold:
  # As slurmd reaches it: one URL, or a list. Default: the Service's clusterIP if that is set here,
  # else its DNS name, which only a slurmd in a pod can resolve.
  url: ""
  service:
    type: ClusterIP
    port: 8081
    clusterIP: ""
    nodePort: null
    annotations: {}

webhook:
  enabled: true
  replicas: 2
  certificate:
    source: chart # chart, or cert-manager.
    issuerRef: {} # For cert-manager. Default: a self-signed Issuer.
  # Where Kubernetes has MutatingAdmissionPolicies, one admits ordinary pods, which is faster.
  mutatingPolicy: true
  # Other users who may write a pod's Slurm job id: SUNK's scheduler, or a second Berth.
  trustedUsers: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}

# Pins each pod to its job's cores, on Nodes whose container runtime has NRI. It mounts two folders of
# the host, so the namespace's Pod Security level must be privileged. The scheduler may read the pods
# of its own namespace, to see where the agent runs.
agent:
  enabled: true
  nriFolder: /var/run/nri
  resources:
    requests: {memory: 16Mi}
    limits: {memory: 64Mi}
  nodeSelector: {}
  tolerations: [{operator: Exists}]
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: false
  # Lists of NetworkPolicy peers. An empty one admits everybody.
  holdFrom: []
  metricsFrom: []

monitoring:
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  alerts:
    enabled: false
    labels: {}
    longestWaitSeconds: 3600 # BerthPodsWaitTooLong fires when a pod has had no node for longer.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

doctor:
  # The uid or name as which `helm test` tries a placeholder. Default: root, whom most limits spare.
  user: ""

uninstall:
  # What `helm uninstall` does about pods that still have a placeholder: refuse, or evict.
  pods: refuse
