# It needs no libslurm, so that the plugin and the simulator can use it.
berth_library(berth_slurm_words LINKS berth_model)
