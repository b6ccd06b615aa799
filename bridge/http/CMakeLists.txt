find_path(BEAST_INCLUDE_DIR boost/beast/http/parser.hpp REQUIRED)
berth_library(berth_http LINKS berth_log OpenSSL::SSL Threads::Threads
              TEST_LINKS berth_http_testing)

if(BERTH_TESTS)
  add_library(berth_http_testing STATIC testing/fixtures.cpp)
  target_compile_options(berth_http_testing PRIVATE -O0)
  target_link_libraries(berth_http_testing PUBLIC OpenSSL::SSL)
endif()
