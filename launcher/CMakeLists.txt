berth_library(berth_launcher LINKS berth_policy berth_log berth_threads fmt::fmt PkgConfig::RE2
              TEST_LINKS berth_http_testing)

add_executable(berth-launcher main.cpp)
target_link_libraries(berth-launcher PRIVATE berth_launcher)
berth_install_program(berth-launcher server)
if(BERTH_TESTS)
  add_dependencies(berth_launcher_test berth-launcher)
  target_compile_definitions(berth_launcher_test PRIVATE BERTH_LAUNCHER="$<TARGET_FILE:berth-launcher>")
endif()
