berth_library(berth_runtime LINKS berth_calls berth_core berth_slurm berth_kube berth_http berth_log
                                  berth_threads ${PROMETHEUS_CORE})
