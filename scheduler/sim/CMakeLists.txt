berth_library(berth_sim LINKS berth_calls berth_core berth_slurm_words)

add_executable(berth-sim main.cpp)
target_link_libraries(berth-sim PRIVATE berth_sim)
