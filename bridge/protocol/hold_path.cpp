#include "bridge/protocol/hold_path.h"

#include "bridge/protocol/mark.h"

namespace berth {

std::optional<HoldPath> ParseHoldPath(std::string_view path) {
  constexpr std::string_view kPrefix = "/v1/hold/";
  if (!path.starts_with(kPrefix)) return std::nullopt;
  path.remove_prefix(kPrefix.size());
  const std::size_t end = path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-");
  if (end == 0 || end > 64 || path[end] != '/') return std::nullopt;
  const auto job = ParseJobId(path.substr(end + 1));
  if (!job) return std::nullopt;
  return HoldPath{{std::string(path.substr(0, end))}, *job};
}

HoldQuery ParseHoldQuery(std::string_view query) {
  const std::string parts = "&" + std::string(query);
  // A node sends nothing that needs escaping.
  const auto value_of = [&](const std::string& name, std::string_view alphabet) -> std::string {
    const std::size_t at = parts.find("&" + name + "=");
    if (at == parts.npos) return "";
    const std::size_t start = at + name.size() + 2;
    std::string value = parts.substr(start, parts.find('&', start) - start);
    return value.size() <= 253 && value.find_first_not_of(alphabet) == value.npos ? value : "";
  };
  constexpr std::string_view kHex = "0123456789abcdef";
  constexpr std::string_view kOfNames =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-";
  return {value_of("nonce", kHex), value_of("started", kOfNames), value_of("proof", kHex)};
}

}  // namespace berth
