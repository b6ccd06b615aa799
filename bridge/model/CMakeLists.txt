berth_library(berth_model LINKS fmt::fmt)
