#pragma once

#include <vector>

#include "scheduler/core/ordering/seating.h"

// Which rank each member of a gang gets, and which of its job's nodes.
namespace berth::core {

// A waiting member that its gang's running job could carry.
struct Latecomer {
  ManagedPod* pod;
  Plan plan;
  std::vector<const Job*> carriers;  // As FindCarriers has them.
};

// How many members a gang's job has seats for.
std::uint32_t CountRanks(const Allocation& allocation);
// The gang's waiting members, in the order of their ranks.
std::vector<ManagedPod*> WaitingByRank(const Roster& roster);

// No pod is on the job yet, and all that it was ordered for wait.
std::vector<Assignment> AssignTogether(const Placement& placement, const Roster& roster,
                                       const Allocation& allocation);
// One that gets no seat waits for a member that is leaving, or else is added to `surplus`.
std::vector<Assignment> AssignLatecomers(const Placement& placement, const Roster& roster,
                                         const Allocation& allocation,
                                         const std::vector<Latecomer>& latecomers,
                                         std::vector<ManagedPod*>& surplus);
// What each of `assignments` is told. Its rank is left to the caller.
PlaceInGang DescribeGang(const Placement& placement, const Allocation& allocation,
                         const std::vector<Assignment>& assignments);

// The older of two members in one place: its controller has replaced it.
std::vector<PodUid> SurplusOfGang(std::vector<const Seat*> seats, Portion grant);

}  // namespace berth::core
