add_subdirectory(admission)

add_executable(berth-webhook main.cpp namespace_cache.cpp owner_cache.cpp service.cpp)
target_link_libraries(berth-webhook PRIVATE berth_admission berth_http berth_kube berth_log
                                            berth_directory berth_threads ${PROMETHEUS_CORE})
target_compile_definitions(berth-webhook PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
berth_install_program(berth-webhook server)
