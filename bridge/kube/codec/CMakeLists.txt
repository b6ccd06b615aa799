berth_library(berth_codec LINKS berth_model nlohmann_json::nlohmann_json OpenSSL::Crypto)
