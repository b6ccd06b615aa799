#include "scheduler/core/workloads/kinds.h"

#include "bridge/protocol/loan.h"
#include "scheduler/core/allocations/seat_checks.h"
#include "scheduler/core/gangs/extra_member.h"
#include "scheduler/core/gangs/gang.h"
#include "scheduler/core/gangs/membership.h"
#include "scheduler/core/inside/loan.h"
#include "scheduler/core/lone/lone_pod.h"
#include "scheduler/core/pools/piece.h"

namespace berth::core {

WorkloadKey HomeOf(const Config& config, const Pod& pod) {
  return GangOf(config, pod).value_or(WorkloadKey{pod.uid.value});
}

SeatRules SeatRulesFor(const WorkloadKey& key) {
  if (key.value.starts_with(kPoolKeyPrefix))
    return {.takes_any_pod = true, .surplus = SurplusOfSharers};
  if (IsLoan(key)) return {.takes_any_pod = true, .is_loan = true, .surplus = SurplusOfSharers};
  if (key.value.starts_with(kGangKeyPrefix)) return {.surplus = SurplusOfGang};
  return {.has_one_pod = true};
}

std::unique_ptr<Workload> MakeWorkload(const WorkloadKey& key, SharedOrdering& shared,
                                       GangRolls& gangs, Pools& pools, Loans& loans) {
  if (IsLoan(key)) return std::make_unique<Loan>(shared, key, loans);
  if (key.value.starts_with(kPoolKeyPrefix)) return std::make_unique<Piece>(shared, key, pools);
  if (key.value.starts_with(kGangKeyPrefix)) return std::make_unique<Gang>(shared, key, gangs);
  const PodTable::Pods& pods = shared.pods.Of(key);
  if (!pods.empty() && pods.begin()->second->HasPeers())
    return std::make_unique<ExtraMember>(shared, key, gangs);
  return std::make_unique<LonePod>(shared, key, loans);
}

}  // namespace berth::core
