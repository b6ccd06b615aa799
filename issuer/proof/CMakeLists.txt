find_library(MUNGE_LIBRARY munge REQUIRED)
berth_library(berth_proof LINKS berth_codec fmt::fmt OpenSSL::Crypto ${MUNGE_LIBRARY})
