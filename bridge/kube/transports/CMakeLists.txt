# Each of these defines Transport::Open.
set(BERTH_HTTP_CLIENT curl CACHE STRING "The library that calls Kubernetes: curl or cpprest")
if(NOT BERTH_HTTP_CLIENT MATCHES "^(curl|cpprest)$")
  message(FATAL_ERROR "BERTH_HTTP_CLIENT is '${BERTH_HTTP_CLIENT}': use curl or cpprest")
endif()

if(BERTH_HTTP_CLIENT STREQUAL curl)
  find_package(CURL REQUIRED GLOBAL)
  add_library(berth_curl OBJECT curl.cpp)
  target_link_libraries(berth_curl PUBLIC CURL::libcurl)
endif()

if(BERTH_HTTP_CLIENT STREQUAL cpprest OR BERTH_TESTS)
  find_library(CPPREST cpprest REQUIRED)
  add_library(berth_cpprest OBJECT cpprest.cpp)
  target_link_libraries(berth_cpprest PUBLIC ${CPPREST})
  if(NOT BERTH_HTTP_CLIENT STREQUAL cpprest)
    target_compile_options(berth_cpprest PRIVATE -O0) # Only a test has it.
  endif()
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  target_link_options(berth_cpprest INTERFACE LINKER:--version-script=${exports})
  set_property(TARGET berth_cpprest PROPERTY INTERFACE_LINK_DEPENDS ${exports})
endif()

target_link_libraries(berth_kube PUBLIC berth_${BERTH_HTTP_CLIENT})

if(BERTH_TESTS)
  # The client's tests, linked again. A program's own Transport::Open goes before the library's.
  berth_unit_test(berth_cpprest SOURCES cpprest_test.cpp $<TARGET_OBJECTS:berth_kube_test>
                                LINKS berth_cpprest berth_kube berth_http_testing)
endif()
