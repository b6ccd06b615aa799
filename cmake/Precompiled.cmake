# A small batch of files spends most of its time on the same libraries' headers, so they are compiled
# once. A build without tests does not do that, and so shows that each file includes what it uses.
if(BERTH_TESTS)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  foreach(kind library test)
    set(holder berth_${kind}_headers)
    add_library(${holder} STATIC ${PROJECT_BINARY_DIR}/empty.cpp)
    set_target_properties(${holder} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_precompile_headers(${holder} PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled/${kind}.h)
    # ccache would otherwise find the header changed at each build.
    target_compile_options(${holder} PRIVATE
                           "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
    # Its users must have the same value of each macro that the headers read.
    target_compile_options(${holder} PUBLIC -pthread)
    target_link_libraries(${holder} PUBLIC fmt::fmt nlohmann_json::nlohmann_json)
  endforeach()
  target_compile_options(berth_library_headers PRIVATE $<$<BOOL:${BERTH_QUICK}>:-O1>)
  target_compile_options(berth_test_headers PRIVATE -O0)
  target_link_libraries(berth_test_headers PUBLIC GTest::gmock)
endif()

# `kind` is library or test.
function(berth_use_precompiled name kind)
  if(BERTH_QUICK AND name IN_LIST BERTH_BUSY_LIBRARIES)
    target_compile_options(${name} PRIVATE -O1)
  elseif(BERTH_QUICK)
    set(kind test) # Precompiled headers serve only their own level of optimisation.
  endif()
  if(TARGET berth_${kind}_headers)
    target_link_libraries(${name} PRIVATE berth_${kind}_headers)
    target_precompile_headers(${name} REUSE_FROM berth_${kind}_headers)
  endif()
endfunction()
