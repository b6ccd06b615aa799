# The tests that need ./dev, and most of them root. Only `ctest -C dev` has them. Each has one of the
# labels usual, slow and builds, as BERTH_EXTENT stands when it is declared.
set(BERTH_EXTENT usual)

# berth_dev_test(NAME SECONDS ARGUMENT...) runs ./dev. Tests with more seconds start first.
function(berth_dev_test name seconds)
  add_test(NAME ${name} CONFIGURATIONS dev COMMAND ${PROJECT_SOURCE_DIR}/dev ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES COST ${seconds} LABELS ${BERTH_EXTENT}
                       ENVIRONMENT BERTH_BUILD_DIR=${PROJECT_BINARY_DIR})
endfunction()

# berth_cluster(NAME SECONDS "OPTIONS OF UP" STEP...) starts a cluster, and takes the steps on it. A
# step is "SUITE", "SUITE FILTER" or "reconfigure FILE". It adds the suites to BERTH_SUITES.
function(berth_cluster name seconds options)
  berth_dev_test(${name} ${seconds} on-cluster ${name} "${options}" ${ARGN})
  set(suites ${ARGN})
  list(FILTER suites EXCLUDE REGEX "^reconfigure ")
  list(TRANSFORM suites REPLACE " .*" "")
  set(BERTH_SUITES ${BERTH_SUITES} ${suites} PARENT_SCOPE)
  list(TRANSFORM suites PREPEND suite:)
  set(release ${BERTH_HOST_SLURM})
  if(options MATCHES "--slurm ([0-9.]+)")
    set(release ${CMAKE_MATCH_1})
  endif()
  set_property(TEST ${name} APPEND PROPERTY LABELS ${suites} slurm:${release})
  set_tests_properties(${name} PROPERTIES FAIL_REGULAR_EXPRESSION "${BERTH_NOTHING_RAN}")
  if(options MATCHES --helm)
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED image)
  endif()
endfunction()
