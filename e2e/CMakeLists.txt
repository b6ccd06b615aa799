file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(berth_e2e STATIC ${support})
target_compile_options(berth_e2e PRIVATE -O0)
berth_use_precompiled(berth_e2e test)
target_link_libraries(berth_e2e PRIVATE nlohmann_json::nlohmann_json PUBLIC GTest::gtest)

include(clusters.cmake)

# A suite is a folder. Its own CMakeLists.txt, if any, can add to it.
list(REMOVE_DUPLICATES BERTH_SUITES)
foreach(suite ${BERTH_SUITES})
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/audit_test\\.cpp$") # It needs no cluster.
  berth_test_program(e2e_${suite} SOURCES ${sources} LINKS berth_e2e)
  add_dependencies(e2e_${suite} programs)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${suite}/CMakeLists.txt)
    add_subdirectory(${suite})
  endif()
endforeach()
