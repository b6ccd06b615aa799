# The batch script is the guard's file, so the two cannot drift apart.
set(guard ${PROJECT_SOURCE_DIR}/scheduler/node/berth-epilog)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${guard})
file(READ ${guard} BATCH_SCRIPT)
configure_file(../node/batch_script.h.in ${PROJECT_BINARY_DIR}/generated/scheduler/node/batch_script.h
               @ONLY)

berth_library(berth_calls LINKS berth_core)
target_include_directories(berth_calls PRIVATE ${PROJECT_BINARY_DIR}/generated)
