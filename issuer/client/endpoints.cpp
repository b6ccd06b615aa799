#include "issuer/client/endpoints.h"

#include <nlohmann/json.hpp>
#include <regex>

#include "bridge/kube/codec.h"
#include "bridge/model/file.h"

namespace berth::issuer {

std::string ReadGuardsUrls(const std::filesystem::path& folder) {
  const std::string script = ReadSmallFile(folder / "berth-epilog").value_or("");
  std::smatch line;
  std::regex_search(script, line, std::regex(R"(\nhold_urls=["']?([^"'\n]{0,4096}))"));
  return line.str(1) + " " + ReadSmallFile(folder / ".berth-hold-endpoints").value_or("");
}

Result<std::vector<Endpoint>> IssuersAt(std::string_view hold_urls) {
  const std::regex word(R"([^\s,]{1,300})");
  const std::regex url(
      R"((?:http://)?(?:\[([0-9A-Fa-f:.]+)\]|([A-Za-z0-9.-]+))(?::([0-9]{1,5}))?/?)");
  std::vector<Endpoint> issuers;
  for (std::cregex_iterator it(hold_urls.data(), hold_urls.data() + hold_urls.size(), word), end;
       it != end; ++it) {
    const std::string text = it->str();
    std::smatch parts;
    const int port = !std::regex_match(text, parts, url) ? 0
                     : parts[3].matched                  ? std::stoi(parts[3])
                                                         : 80;
    if (port == 0 || port >= UINT16_MAX)
      return Fail("the hold URL " + kube::DumpJson(text) +
                  " is not of the form http://HOST[:PORT]");
    issuers.push_back({parts.str(1) + parts.str(2), std::to_string(port + 1)});
  }
  return issuers;
}

}  // namespace berth::issuer
