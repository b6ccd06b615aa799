find_package(Boost REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_library(HWLOC hwloc REQUIRED)

berth_library(berth_agent LINKS berth_protocol berth_log fmt::fmt ${HWLOC})

add_executable(berth-agent main.cpp)
target_link_libraries(berth-agent PRIVATE berth_agent Threads::Threads)
target_compile_definitions(berth-agent PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
berth_install_program(berth-agent server)
