#pragma once

#include <optional>
#include <vector>

#include "scheduler/core/allocations/allocation.h"

// Whether a job, as Slurm last reported it, still covers the pods on it.
namespace berth::core {

// Those of pods that may be running on a known node. A pod of another namespace has no say.
std::vector<const Seat*> SeatsInUse(const Allocation& allocation);

// A seat that no longer fits is as bad as a job that has ended. Each of these says why, if so.
std::optional<Reason> FindMisfit(const Allocation& allocation, const Seat& seat);
// For pods that share a node, less those that are surplus.
std::optional<Reason> FindOverload(const Allocation& allocation);

// For a job that takes any pod: the newest, of each node that is overfull.
std::vector<PodUid> SurplusOfSharers(std::vector<const Seat*> seats, Portion grant);

}  // namespace berth::core
