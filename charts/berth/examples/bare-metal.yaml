# For slurmd and the kubelet side by side on each host.
#
# Key and configuration:
#   kubectl -n berth-system create secret generic munge-key --from-file /etc/munge/munge.key
#   kubectl -n berth-system create configmap slurm-conf --from-file /etc/slurm/slurm.conf
#
# Guard: install the berth-guard package on every compute node, and give it the address below:
#   echo http://10.96.0.81:8081 >/usr/libexec/berth/.berth-hold-endpoints
# Add to slurm.conf, before any other Epilog line:
#   Epilog=/usr/libexec/berth/berth-epilog
#   AccountingStoreFlags=job_comment
slurm:
  auth: {type: munge, secretName: munge-key}
  confConfigMap: slurm-conf
# Hosts reach a Service's address but cannot resolve its name. Choose a free address near the start
# of the cluster's Service range.
hold:
  service: {clusterIP: 10.96.0.81}
