find_path(SLURM_INCLUDE_DIR slurm/slurm.h REQUIRED)
find_library(SLURM_LIBRARY slurm REQUIRED)

berth_library(berth_slurm LINKS berth_directory berth_log berth_slurm_words fmt::fmt ${SLURM_LIBRARY})
target_include_directories(berth_slurm SYSTEM PUBLIC ${SLURM_INCLUDE_DIR})

# Slurm's releases differ only here, so other releases need only this built anew.
get_target_property(sources berth_slurm SOURCES)
foreach(entry ${BERTH_SLURM_ROOTS})
  string(REGEX MATCH "^([^=]+)=(.*)$" matched "${entry}")
  set(library berth_slurm_${CMAKE_MATCH_1})
  set(usr ${CMAKE_MATCH_2}/usr)
  # The root's other headers are not for this machine's compiler.
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/${library})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${usr}/include/slurm ${headers}/slurm SYMBOLIC)
  add_library(${library} STATIC EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${library} SYSTEM PRIVATE ${headers})
  target_link_libraries(${library} PUBLIC berth_directory berth_log berth_slurm_words fmt::fmt
                                          ${usr}/lib/${CMAKE_LIBRARY_ARCHITECTURE}/libslurm.so)
endforeach()
