# What the chart's credentials.enabled gives.
credentials: {profile: slurm-users}
profileConfig:
  slurm-users:
    slurmVariables: true
    network: {egress: {default: internet, modes: {internet: {type: internet}}}}
