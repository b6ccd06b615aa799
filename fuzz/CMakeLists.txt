add_library(berth_fuzz_targets STATIC targets.cpp)
target_link_libraries(berth_fuzz_targets PUBLIC berth_admission berth_agent berth_cel)
target_compile_options(berth_fuzz_targets PRIVATE -O0)

berth_unit_test(berth_fuzz SOURCES replay_test.cpp LINKS berth_fuzz_targets)

# fuzz/run configures this, with clang.
if(BERTH_SANITIZE MATCHES fuzzer-no-link)
  foreach(library berth_model berth_codec berth_policy berth_admission berth_agent berth_cel
                  berth_fuzz_targets)
    target_compile_options(${library} PRIVATE -O1)
  endforeach()
  foreach(target Admission Annotations Config Nri Quantity Selector)
    string(TOLOWER fuzz-${target} program)
    add_executable(${program} libfuzzer.cpp)
    target_compile_definitions(${program} PRIVATE BERTH_FUZZ_TARGET=Fuzz${target})
    target_link_libraries(${program} PRIVATE berth_fuzz_targets -fsanitize=fuzzer)
  endforeach()
else()
  # So that the compiler and clang-tidy see the entry point too.
  add_library(berth_fuzz_entry OBJECT libfuzzer.cpp)
  target_compile_definitions(berth_fuzz_entry PRIVATE BERTH_FUZZ_TARGET=FuzzQuantity)
endif()
