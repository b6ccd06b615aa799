#include "bridge/policy/profile.h"

#include <algorithm>

#include "bridge/model/annotations.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

// A leading zero is refused because "2,000" would otherwise allow the ids 2 and 0.
std::optional<std::uint64_t> ParseId(std::string_view id) {
  id = text::Trim(id);
  if (id.size() > 1 && id.starts_with('0')) return {};
  return text::ParseWhole(id, kMostId);
}

}  // namespace

StringMap LabelsOf(const Profile& profile) {
  StringMap labels = profile.labels;
  for (const std::string& tag : profile.tags) {
    const std::size_t equals = tag.find('=');
    labels[tag.substr(0, equals)] = equals == std::string::npos ? "true" : tag.substr(equals + 1);
  }
  labels[std::string(names::kProfile)] = profile.name;
  return labels;
}

bool Allows(const std::optional<std::vector<IdRange>>& ids, std::uint32_t id) {
  return !ids || std::any_of(ids->begin(), ids->end(),
                             [&](IdRange range) { return range.first <= id && id <= range.last; });
}

std::optional<IdRange> ParseIdRange(std::string_view range) {
  const std::size_t dash = range.find('-');
  const auto first = ParseId(range.substr(0, dash));
  const auto last = ParseId(range.substr(dash + 1));
  if (!first || !last || *first > *last) return {};
  return IdRange{static_cast<std::uint32_t>(*first), static_cast<std::uint32_t>(*last)};
}

std::string FormatIdRange(IdRange range) {
  const std::string first = std::to_string(range.first);
  return range.first == range.last ? first : first + "-" + std::to_string(range.last);
}

}  // namespace berth
