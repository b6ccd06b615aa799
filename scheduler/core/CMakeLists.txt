berth_library(berth_core LINKS berth_placement berth_policy berth_model fmt::fmt OpenSSL::Crypto)
