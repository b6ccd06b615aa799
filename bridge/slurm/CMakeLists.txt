find_path(SLURM_INCLUDE_DIR slurm/slurm.h REQUIRED)
find_library(SLURM_LIBRARY slurm REQUIRED)

berth_library(berth_slurm LINKS berth_log berth_model fmt::fmt ${SLURM_LIBRARY})
target_include_directories(berth_slurm SYSTEM PUBLIC ${SLURM_INCLUDE_DIR})
