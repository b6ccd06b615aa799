# Each folder may include only itself and those after it. Those joined by + know nothing of each other.
set(layers workloads lone+gangs+pools+inside ordering pods allocations explain nodes slurm_view base)
string(REPLACE "+" ";" folders "${layers}")

berth_library(berth_core FOLDERS ${folders}
              LINKS berth_placement berth_policy berth_protocol berth_model fmt::fmt TEST_LINKS berth_sim)

file(GLOB_RECURSE layered CONFIGURE_DEPENDS *.h *.cpp)
set(checked ${CMAKE_CURRENT_BINARY_DIR}/layers.checked)
add_custom_command(OUTPUT ${checked} DEPENDS ${layered} ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake
                   COMMAND ${CMAKE_COMMAND} -D FOLDER=${CMAKE_CURRENT_SOURCE_DIR} -D "LAYERS=${layers}"
                           -P ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake
                   COMMAND ${CMAKE_COMMAND} -E touch ${checked}
                   COMMENT "Checking that the core's folders call only downwards" VERBATIM)
target_sources(berth_core PRIVATE ${checked})
