# For Slinky's `slurm` chart, released as "slurm". Install Berth in the same namespace.
#
# Image: the default one serves, unless you need TLS, or nodes with no slurmd on Slurm 25.11. Then build
# on Slinky's own. Its slurmctld image has Slurm's headers, and its sackd image has sackd.
#   docker build --build-arg BUILD_IMAGE=SLURMCTLD_IMAGE --build-arg BASE_IMAGE=SACKD_IMAGE -t IMAGE .
#
# Guard: make the file berth-epilog with the command that `helm install` prints, and add these to the
# `helm upgrade` of the slurm chart. It runs its epilogScripts in the order of their names, and the
# guard must be first.
#   --set-file epilogScripts.00-berth-epilog=berth-epilog
#   --set controller.extraConfMap.AccountingStoreFlags=job_comment
#
# Users: Slinky's controller knows them only from Berth's credentials, so give Berth the sssd.conf
# that the login pods have. Its Secret is named below; in Slinky 1.0, slurm-login-NAME-sssd-conf.
slurm:
  auth: {type: slurm, secretName: slurm-auth-slurm}
  confServer: slurm-controller:6817
  users:
    sssd: {secretName: slurm-sssd-conf, image: LOGIN_IMAGE}
  slurmdPodsBeside: true
