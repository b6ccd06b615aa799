berth_library(berth_placement LINKS berth_model fmt::fmt nlohmann_json::nlohmann_json)
