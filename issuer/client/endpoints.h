#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

namespace berth::issuer {

struct Endpoint {
  std::string host;
  std::string port;
  bool operator==(const Endpoint&) const = default;
};

// The hold URLs that the guard in that folder is given, in its script and in the file beside it.
std::string ReadGuardsUrls(const std::filesystem::path& folder);

// The issuer is on the port after each hold URL's. It takes the forms that the guard does.
[[nodiscard]] Result<std::vector<Endpoint>> IssuersAt(std::string_view hold_urls);

}  // namespace berth::issuer
