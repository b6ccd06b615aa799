berth_library(berth_bench LINKS berth_kube berth_slurm)
# The driver shares the machine with what it measures, so it is optimised like the rest.
add_executable(berth-bench main.cpp)
target_link_libraries(berth-bench PRIVATE berth_bench)

find_package(benchmark REQUIRED)
add_executable(berth-microbench micro/microbench.cpp)
target_link_libraries(berth-microbench PRIVATE berth_core berth_admission benchmark::benchmark_main)
