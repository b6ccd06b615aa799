# For the slurm-on-k8s chart or operator, released as "slurm". Install Berth in the same namespace.
#
# Key: the cluster's images hold it, so copy it into a Secret.
#   kubectl -n slurm exec slurm-slurmctld-0 -c munged -- cat /etc/munge/munge.key |
#     kubectl -n slurm create secret generic munge-key --from-file munge.key=/dev/stdin
#
# Guard: make the file berth-epilog with the command that `helm install` prints, then
#   kubectl -n slurm create configmap berth-guard --from-file berth-epilog
# and in the cluster's values, under both slurmdCPU and slurmdGPU:
#   extraVolumes: [{name: berth-guard, configMap: {name: berth-guard, defaultMode: 0755}}]
#   extraVolumeMounts: [{name: berth-guard, mountPath: /usr/libexec/berth}]
# and in configuration.slurmConf:
#   Epilog=/usr/libexec/berth/berth-epilog
#   AccountingStoreFlags=job_comment
slurm:
  auth: {type: munge, secretName: munge-key}
  confConfigMap: slurm-slurm-conf
  slurmdPodsBeside: true
scheduler:
  # SlurmctldHost is a pod's bare name, which resolves only under its Service.
  dnsConfig:
    searches: [slurm-slurmctld-headless.slurm.svc.cluster.local]
