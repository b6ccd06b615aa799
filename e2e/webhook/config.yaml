# For the suites webhook and cli, which share a cluster.
# The profile gives each person a namespace slurm-NAME, whose pods are that user in Slurm. The local
# cluster's admin is no Slurm user.
namespaceUsers: {slurm-NAME: NAME, slurm-admin: 2001}
profileConfig:
  slurm:
    tags: [sunk]                    # become pod labels
    pod:
      metadata:
        annotations:                # pinned: they override the client's values
          sunk.coreweave.com/partition: sandboxes
      spec:
        schedulerName: tenant-slurm-slurm-scheduler
        terminationGracePeriodSeconds: 24
    namespace:
      strategy: per-user            # or static, with a fixed namespace
      autoCreate: true
    network:
      egress:
        default: internet
        modes:
          internet: {type: internet}
          none: {type: none}
  tenant:
    tags: [tier=tenant]
    pod:
      metadata:
        annotations: {sunk.coreweave.com/account: research}
      spec:
        terminationGracePeriodSeconds: 3
        tolerations: [{key: example.com/pool, value: tenant, effect: NoSchedule}]
    defaultAnnotations: {sunk.coreweave.com/partition: sandboxes}
    defaultRequests: {cpu: 250m, memory: 32Mi}
    allow:
      userIds: [2001, 2100-2199]
      groupIds: 2001, 2100-2199
      partitions: [sandboxes]
      qos: [normal]
      reservations: []
    denyAnnotations: [priority]
  strict:
    onConflict: reject
    pod:
      metadata:
        annotations: {sunk.coreweave.com/partition: hpc-prod}
    allow: {accounts: [prod]}
  isolated:
    pod:
      spec:
        runtimeClassName: isolated
        priorityClassName: isolated
        nodeSelector: {kubernetes.io/os: linux}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n2]}]
    defaultRequests: {cpu: 1, memory: 32Mi}
  shared:
    namespace: {strategy: static, name: shared-sandboxes}
