# Berth's configuration: ./dev up --config examples/profile/config.yaml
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
