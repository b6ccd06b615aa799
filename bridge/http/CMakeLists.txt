find_path(BEAST_INCLUDE_DIR boost/beast/http/parser.hpp REQUIRED)
berth_library(berth_http LINKS berth_log OpenSSL::SSL Threads::Threads)
