berth_library(berth_protocol LINKS berth_model fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto)
