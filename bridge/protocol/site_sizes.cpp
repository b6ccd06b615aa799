#include "bridge/protocol/site_sizes.h"

#include <nlohmann/json.hpp>

#include "bridge/protocol/mark.h"

namespace berth {
namespace {

// Amounts in a partition in a map in an object.
constexpr int kDeepestSizes = 4;

nlohmann::json EncodeSizes(const PartitionSizes& sizes) {
  const JobDefaults& defaults = sizes.defaults;
  return {{"mibPerCpu", defaults.mib_per_cpu},   {"mibPerNode", defaults.mib_per_node},
          {"mibPerGpu", defaults.mib_per_gpu},   {"cpusPerGpu", defaults.cpus_per_gpu},
          {"countsMemory", sizes.counts_memory}, {"wholeNodes", sizes.whole_nodes}};
}

PartitionSizes DecodeSizes(const nlohmann::json& object) {
  const auto amount = [&](const char* key) { return object.value(key, std::uint32_t{0}); };
  return {{amount("mibPerCpu"), amount("mibPerNode"), amount("mibPerGpu"), amount("cpusPerGpu")},
          object.value("countsMemory", true),
          object.value("wholeNodes", false)};
}

}  // namespace

std::string SiteSizes::KeyOf(std::string_view partition) { return Digest(partition, 12); }

PartitionSizes SiteSizes::For(std::string_view partitions) const {
  if (partitions.empty()) return otherwise;
  const std::size_t comma = partitions.find(',');
  const auto found = by_partition.find(KeyOf(partitions.substr(0, comma)));
  PartitionSizes first = found == by_partition.end() ? otherwise : found->second;
  if (comma == partitions.npos) return first;
  const PartitionSizes rest = For(partitions.substr(comma + 1));
  if (!first.counts_memory) first.defaults = rest.defaults;
  return {first.defaults, first.counts_memory || rest.counts_memory,
          first.whole_nodes && rest.whole_nodes};
}

std::string FormatSiteSizes(const SiteSizes& sizes) {
  nlohmann::json partitions = nlohmann::json::object();
  for (const auto& [key, partition] : sizes.by_partition) partitions[key] = EncodeSizes(partition);
  return nlohmann::json{{"partitions", partitions},
                        {"otherwise", EncodeSizes(sizes.otherwise)},
                        {"podLimits", sizes.has_pod_limits},
                        {"pinsCores", sizes.pins_cores}}
      .dump();
}

std::optional<SiteSizes> ReadSiteSizes(std::string_view text) {
  using nlohmann::json;
  try {
    const json object = json::parse(
        text, [](int depth, json::parse_event_t, const json&) { return depth <= kDeepestSizes; });
    SiteSizes sizes{.otherwise = DecodeSizes(object.at("otherwise")),
                    .has_pod_limits = object.value("podLimits", false),
                    .pins_cores = object.value("pinsCores", false)};
    const json& partitions = object.at("partitions");
    for (auto it = partitions.begin(); it != partitions.end(); ++it)
      sizes.by_partition[it.key()] = DecodeSizes(*it);
    return sizes;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace berth
