file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(berth_e2e STATIC ${support})
target_compile_options(berth_e2e PRIVATE -O0)
berth_use_precompiled(berth_e2e test)
target_link_libraries(berth_e2e PRIVATE nlohmann_json::nlohmann_json PUBLIC GTest::gtest)

# A folder with a file named `clusters` is a suite. Its own CMakeLists.txt, if any, can add to it.
file(GLOB declarations CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */clusters)
foreach(declaration ${declarations})
  get_filename_component(suite ${declaration} DIRECTORY)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/audit_test\\.cpp$") # It needs no cluster.
  berth_test_program(e2e_${suite} SOURCES ${sources} LINKS berth_e2e)
  add_dependencies(e2e_${suite} programs)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${suite}/CMakeLists.txt)
    add_subdirectory(${suite})
  endif()
endforeach()
