berth_library(berth_admission LINKS berth_policy berth_codec OpenSSL::Crypto)
