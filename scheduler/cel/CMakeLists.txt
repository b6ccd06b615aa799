find_path(PEGTL_INCLUDE_DIR tao/pegtl.hpp REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)

berth_library(berth_cel LINKS berth_model fmt::fmt PkgConfig::RE2)
