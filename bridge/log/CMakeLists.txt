berth_library(berth_log LINKS berth_model spdlog::spdlog nlohmann_json::nlohmann_json)
