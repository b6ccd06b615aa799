#pragma once

#include <memory>
#include <optional>

#include "scheduler/core/pods/dependencies.h"

namespace berth::core {

class ManagedPod;

// Takes one pod from running to known to have stopped, and drains its node if that takes too long.
class Stopper {
 public:
  Stopper(const Dependencies& deps, ManagedPod& pod) : deps_(deps), pod_(pod) {}

  // Has the pod deleted. The first reason stands.
  void Evict(Reason reason, JobId job);
  bool IsEvicting() const { return eviction_ != nullptr; }
  // Looks at the pod and its job, and does whatever is due.
  void Advance();
  void Handle(const PodEvicted& event);

  void ObserveFinalPhase();
  // Somebody gave it a final phase, and its kubelet has put that right.
  void ObserveRevival(const Allocation& allocation);
  // `seen_unbound`: the last version of the pod had no node.
  void ObserveDeletion(bool seen_unbound);

 private:
  struct Eviction {
    Reason reason;
    JobId job;
  };
  // It was deleted, or given a final phase, by somebody other than its kubelet.
  struct Unreported {
    Time since;
    Duration wait;  // What a kubelet that is in touch needs to stop it.
  };

  void AdvanceTimeLimit(const Allocation& allocation);
  void AdvanceEarlyStop(Allocation& allocation);
  void EvictIfUncovered(const Allocation& allocation);
  void AdvanceEviction(const Allocation* allocation);
  void AdvanceDrain(Allocation& allocation, const Seat& seat);
  std::optional<Time> StoppedBy(const Seat* seat) const;
  std::optional<Time> DrainTime(const Allocation& allocation, const Seat& seat) const;

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  ManagedPod& pod_;
  bool warned_of_limit_ = false;
  std::unique_ptr<Eviction> eviction_;
  Call evict_;
  std::optional<Unreported> unreported_;
};

}  // namespace berth::core
