#pragma once

#include <string_view>

#include "scheduler/placement/cluster.h"

// Which device each of Slurm's indexes and types stands for.
namespace berth::placement {

// Sorts each list of `by_gres`, or sets `gpu_disorder`. `given` is the Node's own word on its GPUs.
void PutInSlurmsOrder(Inventory& inventory, std::string_view given, bool by_minor_number);

// Why the node's indexes of that GRES cannot be trusted, in words that follow "node(s)"; or empty.
std::string Disagreement(const Slot& slot, const Inventory& inventory, std::string_view gres);

// Slurm calls a MIG device's type nvidia_a100_1g.5gb, or any part of that which slurm.conf names.
bool NamesProfile(const Config& config, std::string_view type, std::string_view profile);

}  // namespace berth::placement
