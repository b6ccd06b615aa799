#pragma once

#include "scheduler/core/gangs/gang_rolls.h"
#include "scheduler/core/ordering/one_pod_workload.h"

namespace berth::core {

// Makes a waiting member an ExtraMember.
void SendApart(PodTable& pods, GangRolls& rolls, ManagedPod& member, bool needs_no_others = false);

// A member that runs beside its gang's job, in a job of its own. It gets that only while some other
// member runs, so that none starts before the gang's minimum has.
class ExtraMember final : public OnePodWorkload {
 public:
  ExtraMember(SharedOrdering& shared, WorkloadKey key, GangRolls& rolls)
      : OnePodWorkload(shared, std::move(key)), rolls_(rolls) {}

  void Recover() override;

 private:
  void ObservePods() override;
  void SeekJob() override;

  bool WantsToReturn(ManagedPod& pod);
  bool CouldTakeASeat(ManagedPod& pod);
  bool FitToOneNode(ManagedPod& pod, Planner::Planned& planned);

  GangRolls& rolls_;
  bool is_returning_ = false;
};

}  // namespace berth::core
