#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "bridge/model/slurm_cluster.h"

namespace berth {

struct PartitionSizes {
  JobDefaults defaults;  // Where Slurm has none, they are a fair share of its smallest node.
  bool counts_memory = true;
  bool whole_nodes = false;
  bool operator==(const PartitionSizes&) const = default;
};

// What a pod's requests and limits depend on. The scheduler publishes it for the webhook.
struct SiteSizes {
  // Every user can read this, and Slurm may hide a partition. So the keys are digests.
  static std::string KeyOf(std::string_view partition);

  // For a job that may go to any of a comma list, or that names none.
  PartitionSizes For(std::string_view partitions) const;

  std::map<std::string, PartitionSizes> by_partition;
  PartitionSizes otherwise;
  bool has_pod_limits = false;  // Every kubelet takes limits for a whole pod.
  bool pins_cores = false;      // The node agent is at work on every Node.
  bool operator==(const SiteSizes&) const = default;
};

// As JSON.
std::string FormatSiteSizes(const SiteSizes& sizes);
std::optional<SiteSizes> ReadSiteSizes(std::string_view text);

}  // namespace berth
