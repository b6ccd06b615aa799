profileConfig:
  sandbox:
    pool: {idleTimeout: 2s}
  # For the suite `credentials`, which shares this cluster.
  slurm-users:
    slurmVariables: true
    runAsSlurmUser: true
    trustImageGroups: true # The cluster's containerd cannot do otherwise.
    network: {egress: {default: closed, modes: {closed: {type: none}}}}
credentials: {profile: slurm-users, users: "root,user2001,2002"}
