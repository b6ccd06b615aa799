berth_library(berth_placement FOLDERS devices
              LINKS berth_cel berth_model berth_policy berth_protocol fmt::fmt nlohmann_json::nlohmann_json)
