add_subdirectory(codec)

berth_library(berth_kube LINKS berth_codec berth_http berth_log yaml-cpp OpenSSL::SSL
                               berth_threads
              TEST_LINKS berth_http_testing)
add_subdirectory(transports)
