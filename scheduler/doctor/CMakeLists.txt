berth_library(berth_doctor LINKS berth_core berth_kube berth_placement berth_policy
              TEST_LINKS berth_slurm)
