#include "bridge/protocol/partitions.h"

#include <nlohmann/json.hpp>

namespace berth {
namespace {

using nlohmann::json;

// An overview has amounts in a partition in a list in an object.
constexpr int kDeepestOverview = 5;

template <typename Number>
json NumberOrNull(const std::optional<Number>& number) {
  return number ? json(*number) : json();
}

json AmountsOrNull(const std::optional<Tres>& amounts) {
  if (!amounts) return {};
  return {{"cpus", amounts->cpus}, {"memoryMiB", amounts->memory_mib}, {"gpus", amounts->gpus}};
}

template <typename Number>
std::optional<Number> NumberAt(const json& object, const char* key) {
  const json value = object.value(key, json());
  return value.is_null() ? std::nullopt : std::optional(value.get<Number>());
}

std::optional<Tres> AmountsAt(const json& object, const char* key) {
  const json value = object.value(key, json());
  if (value.is_null()) return std::nullopt;
  return Tres{value.at("cpus"), value.at("memoryMiB"), value.at("gpus")};
}

}  // namespace

json ToJson(const PartitionRoom& room) {
  return {{"name", room.name},
          {"up", room.up},
          {"defaultMinutes", NumberOrNull(room.default_minutes)},
          {"maxMinutes", NumberOrNull(room.max_minutes)},
          {"total", AmountsOrNull(room.total)},
          {"free", AmountsOrNull(room.free)},
          {"waitingPods", NumberOrNull(room.waiting_pods)}};
}

std::string FormatOverview(const PartitionsOverview& overview) {
  json items = json::array();
  for (const PartitionRoom& room : overview.items) items.push_back(ToJson(room));
  return json{{"private", overview.is_private}, {"items", items}}.dump(
      -1, ' ', false, json::error_handler_t::replace);
}

std::optional<PartitionsOverview> ReadOverview(std::string_view text) {
  try {
    const json object = json::parse(text, [](int depth, json::parse_event_t, const json&) {
      return depth <= kDeepestOverview;
    });
    PartitionsOverview overview{object.value("private", false)};
    for (const json& item : object.at("items")) {
      overview.items.push_back(
          {item.at("name"), item.value("up", true), NumberAt<std::uint32_t>(item, "defaultMinutes"),
           NumberAt<std::uint32_t>(item, "maxMinutes"), AmountsAt(item, "total"),
           AmountsAt(item, "free"), NumberAt<std::uint64_t>(item, "waitingPods")});
    }
    return overview;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace berth
