add_subdirectory(cel)
add_subdirectory(placement)
add_subdirectory(core)
add_subdirectory(calls)
add_subdirectory(runtime)
add_subdirectory(doctor)
if(BERTH_TESTS)
  add_subdirectory(sim)
endif()

add_library(berth_scheduler_main OBJECT main.cpp)
target_link_libraries(berth_scheduler_main PUBLIC berth_doctor berth_issuer berth_runtime)
target_compile_definitions(berth_scheduler_main PRIVATE BERTH_VERSION="${PROJECT_VERSION}")

add_executable(berth-scheduler)
target_link_libraries(berth-scheduler PRIVATE berth_scheduler_main berth_doctor berth_issuer berth_runtime
                                              berth_slurm)
berth_install_program(berth-scheduler server)

# These run only where that root's libslurm is found: in the image, and in the local cluster.
list(TRANSFORM BERTH_SLURM_ROOTS REPLACE "=.*" "" OUTPUT_VARIABLE releases)
foreach(release ${releases})
  set(program berth-scheduler-${release})
  add_executable(${program} EXCLUDE_FROM_ALL)
  set_target_properties(${program} PROPERTIES SKIP_BUILD_RPATH ON)
  target_link_options(${program} PRIVATE LINKER:--allow-shlib-undefined)
  target_link_libraries(${program} PRIVATE berth_scheduler_main berth_slurm_${release})
endforeach()
