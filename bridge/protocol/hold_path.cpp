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

std::string StartedNodeIn(std::string_view query) {
  constexpr std::string_view kStarted = "started=";
  return query.starts_with(kStarted) ? std::string(query.substr(kStarted.size(), 253)) : "";
}

}  // namespace berth
