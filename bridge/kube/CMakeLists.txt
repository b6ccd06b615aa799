add_subdirectory(codec)

find_library(CPPREST cpprest REQUIRED)
berth_library(berth_kube LINKS berth_codec berth_http berth_log yaml-cpp OpenSSL::SSL ${CPPREST}
                               Threads::Threads
              TEST_LINKS berth_http_testing)
# Its headers are heavy and define many macros, so no other file may share its batch.
set_source_files_properties(cpprest_transport.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(berth_kube INTERFACE LINKER:--version-script=${exports})
set_property(TARGET berth_kube PROPERTY INTERFACE_LINK_DEPENDS ${exports})
