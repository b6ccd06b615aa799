berth_library(berth_log LINKS berth_model spdlog::spdlog TEST_LINKS nlohmann_json::nlohmann_json)
