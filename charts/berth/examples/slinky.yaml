# For Slinky's `slurm` chart, released as "slurm". Install Berth in the same namespace.
#
# Image: Slinky's slurmctld image has Slurm's headers, and its sackd image has sackd.
#   docker build --build-arg BUILD_IMAGE=SLURMCTLD_IMAGE --build-arg BASE_IMAGE=SACKD_IMAGE -t IMAGE .
#
# Guard:
#   kubectl -n slurm create configmap berth-guard --from-file scheduler/node/berth-epilog
# and in the values of the slurm chart:
#   epilogScriptRefs: [{name: berth-guard}]
#   controller:
#     extraConfMap: {AccountingStoreFlags: job_comment}
slurm:
  auth: {type: slurm, secretName: slurm-auth-slurm}
  confServer: slurm-controller:6817
  passwd: ["slurm:x:401:401::/:/bin/false"]
  group: ["slurm:x:401:"]
  slurmdPodsBeside: true
