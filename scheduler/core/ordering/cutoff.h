#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/pods/dependencies.h"

// Slurm starts no job that could run into a reservation, however far off. So where all nodes have
// one ahead, a job whose pods name no time limit gets one that ends before it.
namespace berth::core {

struct Cutoff {
  Time reserved_from;
  std::uint32_t minutes = 0;
};

// Empty if the job needs none, or would have too little time. The longer that it has `waited`, the
// more it is given to spare, so that it is seldom amended.
std::optional<Cutoff> FindCutoff(const Dependencies& deps, const Order& order,
                                 const Feasibility& feasible, Duration waited);

void ApplyCutoff(const std::optional<Cutoff>& cutoff, Order& order);

// Until when the limit that a queued job has will do for `cutoff`.
Time LimitHoldsUntil(const JobRequest& request, const std::optional<Cutoff>& cutoff);

}  // namespace berth::core
