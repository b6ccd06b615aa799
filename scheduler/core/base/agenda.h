#pragma once

#include <deque>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "bridge/model/ids.h"
#include "scheduler/core/base/timers.h"

namespace berth::core {

// Which workloads need reconciling, and when. A reconcile starts with no appointments, and makes
// those that it still needs.
class Agenda {
 public:
  // Before this step ends.
  void Touch(const WorkloadKey& key);
  // Before all others.
  void TouchFirst(const WorkloadKey& key) { touched_.push_front(key); }
  void TouchAt(const WorkloadKey& key, Time time) { timers_.Set(key, time); }
  // Some time after an answer of Placement's may have changed.
  void TouchWhenPlacementChanges(const WorkloadKey& key) { placement_waiters_.insert(key); }
  // For what bears on every workload. Their owner takes the request.
  void TouchEverything() { everything_ = true; }
  bool TakeEverything() { return std::exchange(everything_, false); }
  void ForgetTouches() { touched_.clear(); }

  // Touches what has come due.
  void Advance(Time now, std::uint64_t placement_generation);
  std::optional<WorkloadKey> TakeNext();

  bool HasNext() const { return !touched_.empty(); }
  std::optional<Time> NextDue(std::uint64_t placement_generation) const;

 private:
  void AdvanceRound(Time now, std::uint64_t placement_generation);

  std::deque<WorkloadKey> touched_;
  bool everything_ = false;
  Timers<WorkloadKey> timers_;

  // After a change, those that wait on Placement are gone round, a few at a time.
  std::set<WorkloadKey> placement_waiters_;
  std::vector<WorkloadKey> round_;
  std::uint64_t round_generation_ = 0;
  Time round_began_;
  Time round_due_;
};

}  // namespace berth::core
