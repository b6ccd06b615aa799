add_subdirectory(proof)
add_subdirectory(client)

# Each program chooses its own berth_slurm.
berth_library(berth_issuer LINKS berth_proof berth_policy berth_kube berth_http berth_log berth_threads
              TEST_LINKS berth_slurm)
