#include "scheduler/placement/sizes.h"

#include <algorithm>

#include "bridge/policy/text.h"

namespace berth::placement {
namespace {

// The least that any node of one partition has.
struct FairShare {
  JobDefaults amounts;
  bool has_nodes = false;
  bool counts_memory = false;
};

void Lower(std::uint64_t& least, std::uint64_t amount, std::uint64_t parts) {
  if (parts == 0) return;
  const std::uint64_t each = std::max<std::uint64_t>(amount / parts, 1);
  least = least == 0 ? each : std::min(least, each);
}

// A share of what the kubelet has for Berth's pods, so that all of a node's shares fit.
void AddNode(const Slot& slot, FairShare& share) {
  const SlurmNode& node = slot.node;
  std::uint64_t cpus = node.cpus;
  std::uint64_t mib = node.memory_mib;
  if (slot.host != nullptr) {
    const Host& host = *slot.host;
    const auto within = [](std::uint64_t in_slurm, Milli left) {
      return left > 0 && left < in_slurm ? static_cast<std::uint64_t>(left) : in_slurm;
    };
    cpus = within(cpus, (host.allocatable.cpu - host.used_by_others.cpu) / kOne);
    mib = within(mib, (host.allocatable.memory - host.used_by_others.memory) / kMebibyte);
  }
  share.has_nodes = true;
  Lower(share.amounts.cpus_per_gpu, cpus, node.gpus);
  if (!node.counts_memory) return;
  share.counts_memory = true;
  Lower(share.amounts.mib_per_cpu, mib, node.cpus);
  Lower(share.amounts.mib_per_gpu, mib, node.gpus);
}

PartitionSizes SizesOf(const SlurmPartition& partition, const FairShare& share) {
  JobDefaults defaults = partition.defaults;
  if (defaults.cpus_per_gpu == 0) defaults.cpus_per_gpu = share.amounts.cpus_per_gpu;
  if (defaults.mib_per_cpu == 0 && defaults.mib_per_node == 0) {
    defaults.mib_per_cpu = share.amounts.mib_per_cpu;
    if (defaults.mib_per_gpu == 0) defaults.mib_per_gpu = share.amounts.mib_per_gpu;
  }
  return {defaults, share.counts_memory || !share.has_nodes, partition.whole_nodes};
}

}  // namespace

bool TakesPodLimits(const Node& node) {
  constexpr std::uint64_t kFirstMinor = 34;
  const std::vector<std::string> parts = text::Split(node.kubelet_version, ".");
  return parts.size() < 2 || parts[0] != "v1" ||
         text::ParseWhole(parts[1], UINT32_MAX) >= kFirstMinor;
}

SiteSizes SurveySizes(const Cluster& cluster, const SlurmSettings& settings) {
  std::map<std::string_view, FairShare> shares;
  FairShare everywhere;
  SiteSizes sizes{.has_pod_limits = true, .pins_cores = true};
  bool any_is_ready = false;
  for (const Slot* slot : cluster.slots) {
    for (const std::string& partition : slot->node.partitions) AddNode(*slot, shares[partition]);
    AddNode(*slot, everywhere);
    if (slot->host == nullptr || !slot->host->node->ready) continue;
    any_is_ready = true;
    sizes.has_pod_limits = sizes.has_pod_limits && TakesPodLimits(*slot->host->node);
    sizes.pins_cores = sizes.pins_cores && slot->host->working_agents > 0;
  }
  if (!any_is_ready) sizes = {};
  sizes.otherwise = SizesOf({}, everywhere);
  const bool all_whole = std::ranges::all_of(settings.partitions, &SlurmPartition::whole_nodes);
  for (const SlurmPartition& partition : settings.partitions) {
    PartitionSizes own = SizesOf(partition, shares[partition.name]);
    // A plugin may send the job to any other.
    if (cluster.plugin_may_route) {
      own.whole_nodes = all_whole;
      if (!own.counts_memory && everywhere.counts_memory) own = SizesOf({}, everywhere);
    }
    sizes.by_partition[SiteSizes::KeyOf(partition.name)] = own;
    if (partition.name == settings.default_partition) sizes.otherwise = own;
  }
  return sizes;
}

}  // namespace berth::placement
