berth_library(berth_policy LINKS berth_codec berth_model berth_protocol fmt::fmt yaml-cpp nlohmann_json::nlohmann_json)
