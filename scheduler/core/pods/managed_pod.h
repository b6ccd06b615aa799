#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/pods/binder.h"
#include "scheduler/core/pods/limiter.h"
#include "scheduler/core/pods/pod_state.h"
#include "scheduler/core/pods/stopper.h"

namespace berth::core {

// A pod that Berth is responsible for, from waiting to stopped: what Kubernetes says of it, and its
// state. Whether it may be running is not kept here: its seat says so.
class ManagedPod {
 public:
  using State = PodState;

  ManagedPod(const Dependencies& deps, PodPtr pod, WorkloadKey key, WorkloadKey home);
  ManagedPod(const ManagedPod&) = delete;

  // `home` is what its labels and owners now make it.
  void ObserveUnbound(PodPtr pod, const WorkloadKey& home);
  void ObserveBound(PodPtr pod, const PodMark& mark);
  // Lets go of a seat on a job that has ended, and then sees to its stopping.
  void Advance();
  void Enter(State state);
  // Gives up a seat that is only reserved.
  void Unprepare();
  // It will never run on a job of this workload.
  void Leave();

  // What it should be told while it waits. Tell writes that, when the schedule says so.
  void Explain(ReasonPtr reason, JobLinks links);
  void Tell();
  void Handle(const PodExplained& event);
  // Each warning about its request is given once.
  void Warn(std::vector<std::string> warnings);

  const PodPtr& Object() const { return pod_; }
  const PodUid& Uid() const { return pod_->uid; }
  // The workload whose job it waits for, or runs on.
  const WorkloadKey& Key() const { return key_; }
  // The one that it came to by its own labels and owners, which is its uid unless it has peers.
  const WorkloadKey& Home() const { return home_; }
  bool HasPeers() const { return home_.value != pod_->uid.value; }
  // An edit has given it another home. It goes there once no Binding of its can land.
  bool IsDisplaced() const { return is_displaced_; }

  template <typename... States>
  bool Is(States... states) const {
    return state_.Is(states...);
  }
  // Whether it is certainly not bound, and is meant to be.
  bool Waits() const {
    return Is(State::kWaiting, State::kPreparing) && !stopper.IsEvicting() && !is_displaced_;
  }
  bool AwaitsBinding() const { return Is(State::kBinding, State::kInDoubt); }
  // Whether it is bound, and nobody has asked it to stop.
  bool Stays() const { return Is(State::kBound) && !stopper.IsEvicting() && !pod_->Ending(); }
  bool IsOverdue() const;
  // Of two pods, the one with the lower value came first.
  using Seniority = std::pair<Time, Ticket>;
  const Seniority& Arrival() const { return arrival_; }
  Time FirstSeen() const { return first_seen_; }
  // The allocation on which it has a seat, if any.
  Allocation* Seated() const;

  Binder binder;
  Limiter limiter;
  Stopper stopper;
  Explainer explainer;
  std::optional<SharedSeat> share;  // As its Binding has it.
  JobId followed;  // The parent job that it has been seen to follow while that ran; 0 if none.
  bool replace_before_time_limit = false;
  std::string login_to_tell;         // See Plan.
  Time warned_of_maintenance;        // When the last began that it has been told of.
  std::optional<Time> begin_set_at;  // See Surroundings.

 private:
  friend class PodTable;

  void FreeSeats(const Allocation* except = nullptr);
  void EvictIfOutgrown(const Allocation& allocation);
  void ObserveResize(Allocation& allocation);

  const Dependencies& deps_;
  Context& context_;
  PodPtr pod_;
  WorkloadKey key_;
  const WorkloadKey home_;
  bool is_displaced_ = false;
  Confinement confinement_ = Confinement::kNone;  // As its Binding has it.
  Machine<State> state_{State::kWaiting};
  const Time first_seen_;
  const Seniority arrival_;
  std::vector<std::size_t> warnings_given_;  // Their hashes.
};

}  // namespace berth::core
