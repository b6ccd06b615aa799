add_subdirectory(codec)

find_library(CPPREST cpprest REQUIRED)
berth_library(berth_kube LINKS berth_codec berth_http berth_log yaml-cpp OpenSSL::SSL ${CPPREST}
                               Threads::Threads
              TEST_LINKS berth_http_testing)
