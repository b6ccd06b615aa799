# It goes on every node, so it needs neither libslurm nor Berth's Kubernetes client.
berth_library(berth_client LINKS berth_proof OpenSSL::SSL Threads::Threads
              TEST_LINKS berth_http berth_http_testing)

add_executable(berth main.cpp)
target_link_libraries(berth PRIVATE berth_client)
target_compile_definitions(berth PRIVATE BERTH_VERSION="${PROJECT_VERSION}"
                                         BERTH_GUARD_FOLDER="${CMAKE_INSTALL_LIBEXECDIR}/berth")
berth_install_program(berth guard)
