#pragma once

#include <memory>

#include "scheduler/core/gangs/gang_rolls.h"
#include "scheduler/core/inside/loans.h"
#include "scheduler/core/ordering/workload.h"
#include "scheduler/core/pools/pools.h"

// The one place that tells the kinds of workload apart.
namespace berth::core {

// The workload that a pod comes to: its gang, or else the one that its uid names.
WorkloadKey HomeOf(const Config& config, const Pod& pod);

SeatRules SeatRulesFor(const WorkloadKey& key);

std::unique_ptr<Workload> MakeWorkload(const WorkloadKey& key, SharedOrdering& shared,
                                       GangRolls& gangs, Pools& pools, Loans& loans);

}  // namespace berth::core
