berth_unit_test(berth_tools SOURCES dev_test.cpp guard_test.cpp manual_test.cpp twins_test.cpp
                LINKS berth_e2e berth_http berth_http_testing berth_protocol PkgConfig::RE2)

# These two take long, at a low priority. They start first, and use what the clusters leave idle.
berth_dev_test(build 2000 build)
set_tests_properties(build PROPERTIES FIXTURES_SETUP build)
berth_dev_test(clang-tidy 2000 lint --only tidy)
foreach(check format shell python gcc)
  berth_dev_test(lint-${check} 10 lint --only ${check})
endforeach()
set(BERTH_EXTENT slow)
berth_dev_test(lint-gcc-tests 10 lint --only gcc-tests)
set_property(TEST clang-tidy lint-format lint-shell lint-python lint-gcc lint-gcc-tests
             APPEND PROPERTY LABELS lint)

# The unit test has the first 1,000 seeds.
if(NOT BERTH_SANITIZE)
  add_test(NAME more-seeds CONFIGURATIONS dev COMMAND berth-sim --seeds 1000 --from 1001)
  set_tests_properties(more-seeds PROPERTIES LABELS slow FIXTURES_REQUIRED build)
endif()

set(BERTH_EXTENT builds)
berth_dev_test(image 600 image)
set_tests_properties(image PROPERTIES FIXTURES_SETUP image)
berth_dev_test(image-22.05 600 image --slurm 22.05)
if(NOT BERTH_SANITIZE)
  berth_dev_test(sanitized 900 test --unit --sanitize address,undefined)
endif()
