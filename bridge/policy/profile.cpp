#include "bridge/policy/profile.h"

#include <algorithm>

#include "bridge/model/annotations.h"

namespace berth {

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

std::string FormatIdRange(IdRange range) {
  const std::string first = std::to_string(range.first);
  return range.first == range.last ? first : first + "-" + std::to_string(range.last);
}

std::string FormatQuantity(Quantity amount) {
  if (amount.milli % 1000 != 0) return std::to_string(amount.milli) + "m";
  std::int64_t units = amount.milli / 1000;
  const char* suffix = "";
  for (const char* larger : {"Ki", "Mi", "Gi", "Ti"}) {
    if (units == 0 || units % 1024 != 0) break;
    units /= 1024;
    suffix = larger;
  }
  return std::to_string(units) + suffix;
}

}  // namespace berth
