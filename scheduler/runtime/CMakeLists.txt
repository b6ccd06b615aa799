# Each program chooses its own berth_slurm.
berth_library(berth_runtime LINKS berth_calls berth_core berth_kube berth_http berth_log berth_threads
                                  ${PROMETHEUS_CORE}
              TEST_LINKS berth_slurm)
