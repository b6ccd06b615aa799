# Berth's configuration: ./dev up --config examples/profile/config.yaml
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
