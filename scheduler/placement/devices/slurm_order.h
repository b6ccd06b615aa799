#pragma once

#include <string_view>

#include "scheduler/placement/cluster.h"

// Which device each of Slurm's indexes and types stands for.
namespace berth::placement {

// As the Node's annotation has it, or else the configuration.
GpuOrder GpuOrderOf(const Config& config, const Node& node);

// Sorts each list of `by_gres`, and may set `gpu_disorder` or `gpu_doubt`.
void PutInSlurmsOrder(Inventory& inventory, const Config& config, const Node& node);

// Why the node's indexes of that GRES cannot be trusted, in words that follow "node(s)"; or empty.
std::string Disagreement(const Slot& slot, const Inventory& inventory, std::string_view gres);

// Why Berth could only guess which GPU an index is, and what settles that; or empty.
std::string_view DoubtOfIndexes(const Cluster& cluster, const Slot& slot);

// Slurm calls a MIG device's type nvidia_a100_1g.5gb, or any part of that which slurm.conf names.
bool NamesProfile(const Config& config, std::string_view type, std::string_view profile);

}  // namespace berth::placement
