#pragma once

#include <memory>
#include <optional>
#include <string>

#include "scheduler/core/allocations/allocations.h"
#include "scheduler/core/pods/explainer.h"
#include "scheduler/core/pods/pod_state.h"
#include "scheduler/core/pods/preparation.h"

namespace berth::core {

// The parts of the core that pods and workloads act on.
struct Surrounds {
  Context& context;
  SlurmView& slurm;
  Nodes& nodes;
  Allocations& allocations;
};

// A pod's tie to its gang. It lasts while the pod is in a workload of its own, beside the gang.
struct Membership {
  WorkloadKey gang;
  bool has_been_apart = false;
  bool needs_no_others = false;  // The gang's minimum is one.
};

// A pod that Berth is responsible for, from waiting to stopped. Whether it may be running is not
// kept here: its seat says so.
class ManagedPod {
 public:
  using State = PodState;

  ManagedPod(const Surrounds& surrounds, WorkloadKey key, PodPtr pod);
  ManagedPod(const ManagedPod&) = delete;

  // managed_pod.cpp: what Kubernetes says of it, and what it is told.
  void ObserveUnbound(PodPtr pod);
  void ObserveBound(PodPtr pod, const PodMark& mark);
  void ObserveDeletion(bool seen_unbound);
  // It will never run on a job of this workload.
  void Leave();
  // It passes, with no seat, to a piece of a pool or out of its gang, or back.
  void MoveTo(const WorkloadKey& key) { key_ = key; }
  void Explain(const std::optional<Reason>& reason, Ties ties);
  void Handle(const PodExplained& event);

  // binding.cpp: from a seat to a node.
  // Checks it against the node and, unless that is hopeless, reserves the seat and
  // prepares its volumes and claims.
  Fit Prepare(Allocation& allocation, const std::string& slurm_node, const JobRequest& request,
              const std::optional<Part>& part = std::nullopt);
  void Unprepare();
  // Takes back what was prepared for a seat that it no longer has, whichever leader did that.
  // `may_return`: a job may yet give it the same node.
  void UndoPreparation(bool may_return);
  // If this is false, its workload is reconciled when it may be true.
  bool AwaitTurnToBind();
  // `limit` is a pooled pod's own time limit, which its job does not enforce.
  void Bind(Allocation& allocation, std::optional<Duration> limit,
            std::optional<PlaceInGang> place);
  // An earlier Berth may have sent a Binding for that job, and it may yet land.
  void Doubt(Allocation& allocation);
  void Handle(const VolumesPrepared& event) { Preparing().Handle(pod_, event); }
  void Handle(const DevicesPrepared& event) { Preparing().Handle(pod_, event); }
  void Handle(const BindAnswered& event);

  // stopping.cpp: from running to known to have stopped.
  void Evict(Reason reason, JobId job);
  void Advance();
  void Handle(const PodEvicted& event);

  const PodPtr& Object() const { return pod_; }
  template <typename... States>
  bool Is(States... states) const {
    return state_.Is(states...);
  }
  // Whether it is certainly not bound, and is meant to be.
  bool Waits() const { return Is(State::kWaiting, State::kPreparing) && !eviction_; }
  // Of two pods, the one with the lower value came first.
  std::pair<Time, Ticket> Seniority() const { return {pod_->created, arrival_}; }
  Time FirstSeen() const { return first_seen_; }
  bool IsToBeEvicted() const { return eviction_ != nullptr; }
  // Whether it is bound, and nobody has asked it to stop.
  bool Stays() const { return Is(State::kBound) && !eviction_ && !pod_->Ending(); }
  bool IsOverdue() const;
  // The allocation on which it has a seat, if any.
  Allocation* Seated() const;
  const std::optional<SharedSeat>& Share() const { return share_; }
  // Why its Bindings to that allocation keep being turned down, if they do.
  const Reason* ObjectionOn(const Allocation& allocation) const;

  // The parent job that it has been seen to follow while that ran; 0 if none.
  JobId Followed() const { return followed_; }
  void Follow(JobId parent) { followed_ = parent; }
  // Each warning about its request is given once.
  void Warn(std::vector<std::string> warnings);

  bool replace_before_time_limit = false;
  std::unique_ptr<Membership> membership;  // Null unless it belongs to a gang.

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
  struct BindFailure {
    AllocationId allocation;
    Reason reason;
    bool is_objection = false;
  };

  void Enter(State state);
  void FreeSeats(const Allocation* except = nullptr);
  Preparation& Preparing();
  void ObserveResize(Allocation& allocation);
  void ObserveStop();
  void RecordEnd(const Allocation& allocation);
  void AdvanceEarlyStop(Allocation& allocation);
  void AdvanceEviction(const Allocation* allocation);
  std::optional<Time> StoppedBy(const Seat* seat) const;
  std::optional<Time> DrainTime(const Allocation& allocation, const Seat& seat) const;
  // in_pool.cpp
  void AdvanceTimeLimit(const Allocation& allocation);
  void LogEndInPool(Allocation& allocation);

  const Surrounds& around_;
  Context& context_;
  WorkloadKey key_;
  PodPtr pod_;
  Machine<State> state_{State::kWaiting};
  const Time first_seen_;
  const Ticket arrival_ = context_.NextTicket();
  JobId followed_;
  std::vector<std::size_t> warnings_given_;  // Their hashes.
  Explainer explainer_{context_, key_};

  std::unique_ptr<Preparation> preparation_;  // Most pods need none.
  bool awaits_devices_ = false;               // Its seat has been promised none so far.
  Call bind_;
  std::uint64_t offered_version_ = 0;  // The one that the last Binding named.
  Time doubted_since_ = first_seen_;
  std::unique_ptr<BindFailure> bind_failure_;

  std::optional<SharedSeat> share_;  // As its Binding has it.
  bool warned_of_limit_ = false;
  std::unique_ptr<Eviction> eviction_;
  Call evict_;
  std::optional<Unreported> unreported_;
};

}  // namespace berth::core
