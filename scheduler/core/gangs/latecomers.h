#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/gangs/gang_rolls.h"
#include "scheduler/core/gangs/ranks.h"
#include "scheduler/core/ordering/workload.h"

namespace berth::core {

// Members that wait while their gang is running, or partly so. Each takes a free seat, waits for
// one that is being left, or gets a job of its own. If one that the gang needs can do none of
// those, the job is given back, so that the gang starts anew.
class Latecomers {
 public:
  Latecomers(SharedOrdering& shared, Workload& gang, GangRolls& rolls)
      : shared_(shared), gang_(gang), rolls_(rolls) {}

  void Advance(Allocation& allocation);
  // None waits.
  void Forget() { unseatable_since_.clear(); }

 private:
  // A valid member that cannot have a seat as things are.
  struct Unseatable {
    ManagedPod* pod;
    std::string why;
    bool may_pass = false;  // It waits for a Node, a volume or a device.
  };
  // What one look at the waiting members has found.
  struct Sorting {
    std::vector<Latecomer> carried;
    std::vector<ManagedPod*> surplus;
    std::vector<Unseatable> unseatable;
    std::map<const ManagedPod*, JobRequest> requests;  // Of the valid ones.
  };

  bool AwaitLargerJob(const Allocation& allocation);
  bool WouldRestartInPart(const Allocation& allocation, const Sorting& sorting) const;
  void AwaitNewJob(const Allocation& allocation);
  bool IsOfNewRollout(const ManagedPod& pod) const;
  std::optional<Sorting> Sort(const Allocation& allocation);
  void Bind(Allocation& allocation, const std::vector<Assignment>& assignments, Sorting& sorting);
  bool IsStarting(const Allocation& allocation) const;
  bool IsShortOfMembers(const Allocation& allocation, const Pod& waiting) const;
  bool CouldRunElsewhere(const Allocation& allocation, const ManagedPod& pod, JobRequest request,
                         bool alone) const;
  void Settle(Allocation& allocation, const Sorting& sorting);

  SharedOrdering& shared_;
  Context& context_ = shared_.deps.context;
  Workload& gang_;
  GangRolls& rolls_;
  AllocationId allocation_;
  std::map<PodUid, Time> unseatable_since_;  // On that one.
  Time short_since_;                         // Since when there has always been such a pod.
};

}  // namespace berth::core
