option(BERTH_TESTS "Build tests, fuzz replays and benchmarks" ON)
option(BERTH_WERROR "Treat warnings as errors" ON)
option(BERTH_QUICK "Optimise little, for tests that start sooner" OFF)
set(BERTH_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")
set(BERTH_SLURM_ROOTS "" CACHE STRING
    "RELEASE=FOLDER for each Debian root with another Slurm. Each adds berth-scheduler-RELEASE")
set(BERTH_HOST_SLURM "" CACHE STRING "The release of this system's own Slurm, which ./dev sets")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Headers are most of what the compiler and clang-tidy read, so a folder's files are compiled in
# batches. Names in anonymous namespaces must therefore be unique within a folder.
option(CMAKE_UNITY_BUILD "Compile several files of a folder as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
# A quick build optimises only these, on which the simulator and the scheduler spend their time.
set(BERTH_BUSY_LIBRARIES berth_model berth_protocol berth_policy berth_codec berth_cel
                         berth_placement berth_core berth_calls berth_sim)
if(BERTH_QUICK)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0")
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Without this setting it caches nothing that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Designated initialisers leave fields out on purpose. g++ 12 reports false -Wrestrict and
# -Wmaybe-uninitialized findings inside std::string and std::optional.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
# clang blames the caller for what libstdc++ 12 itself uses in std::stable_sort.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>")
# g++ otherwise collects its garbage again and again in a batch, which takes a tenth longer.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>")
if(BERTH_WERROR)
  add_compile_options(-Werror)
endif()
if(BERTH_SANITIZE)
  add_compile_options(-fsanitize=${BERTH_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1 -O0)
  add_link_options(-fsanitize=${BERTH_SANITIZE})
  # Asio uses fences, which TSan warns that it cannot follow.
  add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>")
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
include_directories(${PROJECT_SOURCE_DIR})
include(GNUInstallDirs)
