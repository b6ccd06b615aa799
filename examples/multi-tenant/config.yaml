# Berth's configuration for two teams: ./dev up --config examples/multi-tenant/config.yaml
profileConfig:
  # A namespace that imposes a profile gets the users that it allows or pins.
  # Here each pod names its user, runs on the team's account, and cannot jump the queue.
  research:
    pod:
      metadata:
        annotations:
          sunk.coreweave.com/account: research
    defaultAnnotations:
      sunk.coreweave.com/partition: sandboxes
    defaultRequests: {cpu: 1, memory: 256Mi}
    allow:
      userIds: [2001, 2100-2199]
      partitions: [sandboxes, all]
      qos: [normal]
      reservations: []
    denyAnnotations: [priority]

  # Services run as one user. A manifest that says otherwise is refused, not corrected.
  prod:
    onConflict: reject
    pod:
      metadata:
        annotations:
          sunk.coreweave.com/user-id: 2002
          sunk.coreweave.com/account: prod
    defaultAnnotations:
      sunk.coreweave.com/partition: hpc-prod
    allow:
      partitions: [hpc-prod, high]
