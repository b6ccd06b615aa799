# The batch script is the guard's file, so the two cannot drift apart.
set(guard ${PROJECT_SOURCE_DIR}/scheduler/node/berth-epilog)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guard})
file(READ ${guard} BATCH_SCRIPT)
configure_file(../node/batch_script.h.in ${PROJECT_BINARY_DIR}/generated/scheduler/node/batch_script.h
               @ONLY)

berth_library(berth_runtime LINKS berth_core berth_slurm berth_kube berth_http berth_log
                                  ${PROMETHEUS_CORE})
target_include_directories(berth_runtime PRIVATE ${PROJECT_BINARY_DIR}/generated)
