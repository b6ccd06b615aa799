berth_library(berth_policy LINKS berth_codec berth_model fmt::fmt yaml-cpp nlohmann_json::nlohmann_json)
