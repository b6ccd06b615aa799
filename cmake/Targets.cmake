# Installs a program with the package `component`. A cluster or a package in any end-to-end suite
# may need it, so `programs` builds them all.
function(berth_install_program name component)
  install(TARGETS ${name} COMPONENT ${component})
  add_dependencies(programs ${name})
endfunction()
add_custom_target(programs)

# Test code is not optimised: it halves the time to compile it.
function(berth_test_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_compile_options(${name} PRIVATE -O0)
  berth_use_precompiled(${name} test)
  target_link_libraries(${name} PRIVATE ${ARG_LINKS} GTest::gmock GTest::gtest_main ${RAPIDCHECK})
endfunction()

# What GoogleTest prints when it passes by skipping, or with no test.
set(BERTH_NOTHING_RAN "\\[  SKIPPED \\]|=\\] 0 tests from")

# Makes the program `name`_test, which ctest runs. It needs no cluster and no root.
function(berth_unit_test name)
  berth_test_program(${name}_test ${ARGN})
  add_dependencies(unit-tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS "unit;usual" ENVIRONMENT "RC_PARAMS=seed=1" COST 100
                       FIXTURES_REQUIRED build FAIL_REGULAR_EXPRESSION "${BERTH_NOTHING_RAN}")
endfunction()
add_custom_target(unit-tests)

# Makes the library `name` from the sources in the current folder and its FOLDERS, and the unit test
# `name`_test from the *_test.cpp beside them. main.cpp is left to the folder's own add_executable.
function(berth_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;LINKS;TEST_LINKS" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${ARG_FOLDERS})
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "(_test|/main)\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_LINKS})
  berth_use_precompiled(${name} library)
  if(BERTH_TESTS AND tests)
    berth_unit_test(${name} SOURCES ${tests} LINKS ${name} ${ARG_TEST_LINKS})
  endif()
endfunction()
