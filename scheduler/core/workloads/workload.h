#pragma once

#include <map>
#include <optional>
#include <vector>

#include "scheduler/core/allocations/sweep.h"
#include "scheduler/core/workloads/parent_watch.h"
#include "scheduler/core/workloads/submission_line.h"

namespace berth::core {

// Pods that are placed together, on one allocation at a time.
class Workload {
 public:
  Workload(const Surrounds& surrounds, SubmissionLine& line, const Sweep& sweep, WorkloadKey key);
  Workload(const Workload&) = delete;

  // workload.cpp: its pods, and the steps of a reconcile.
  ManagedPod& Add(const PodPtr& pod);
  void Remove(const PodUid& uid) { pods_.erase(uid); }
  // Looks at the state and asks for whatever is missing, so it is safe to call at any time.
  void Reconcile();
  // Settles what was pending when the last leader went.
  void Recover();
  // Something that its request depends on has changed.
  void Reconsider();
  void ObserveList();
  void Handle(const ParentRead& event) { parent_.Handle(event); }

  // proposal.cpp: what it asks of Slurm.
  void Handle(const OwnerRead& event);

  // intake.cpp: from waiting pods to an allocation.
  void HandleSuccess() { reason_.reset(); }
  void HandleFailure(const Allocation& submitted, const SlurmError& error);
  void HandleEstimate(const Allocation& tested, const Job& estimate);

  std::map<PodUid, ManagedPod>& Pods() { return pods_; }
  const std::map<PodUid, ManagedPod>& Pods() const { return pods_; }
  // Whether it is busy with something after which it may adopt an orphan.
  bool MayClaimOrphan() const;
  // What the pod is doing, as the metrics name it.
  std::string_view ActivityOf(const ManagedPod& pod) const;

 private:
  struct Assignment {
    ManagedPod* pod;
    std::string slurm_node;
  };

  // workload.cpp
  Allocation* Live() const;
  std::vector<ManagedPod*> WaitingPods();
  bool IsWhole(const Allocation& allocation) const;
  void AdvanceLive(Allocation& allocation);
  void SettleRevocation();
  void SettleRecord(ManagedPod& pod);
  void Postpone(Reason reason, Duration first = Seconds(1), Duration longest = Seconds(20));
  void Halt(Reason reason);
  void Explain();
  Reason OutageReason() const;

  // proposal.cpp
  // Empty when it cannot be made yet; the reason then says why, unless a read is pending.
  std::optional<Order> Propose();
  [[nodiscard]] Result<JobRequest> RequestOf(ManagedPod& member, const Job* parent);
  bool AwaitNamespace(const Pod& pod);
  bool AwaitOwner(const Pod& pod);
  bool GatherGang(std::vector<ManagedPod*>& members);
  void RefuseForParent(JobId id, const ParentStanding& standing);

  // intake.cpp
  void AdvanceIntake();
  bool Adopt(Order& order);
  bool AwaitEarlierJobs(const Order& order);
  void Submit(Order order);
  void AdvanceQueued(Allocation& allocation);
  std::string WithUnavailableNodes(std::string message, const JobRequest& request) const;

  // seating.cpp
  void AdvanceSeating(Allocation& allocation);
  std::vector<Assignment> Assign(const Allocation& allocation, bool committed);
  bool JudgeGrant(Allocation& allocation);
  bool AwaitUnseenPods(const Allocation& allocation);
  bool AwaitNeighbours(const Allocation& allocation);
  void SeatTogether(Allocation& allocation);
  void SeatLatecomers(Allocation& allocation);
  [[nodiscard]] Result<JobRequest> RequestOfLatecomer(const Allocation& allocation,
                                                      ManagedPod& pod);
  void SayStarting(const Allocation& allocation, const std::string& why);
  void GiveBack(Allocation& allocation, const std::string& why, Duration first, Duration longest);

  const Surrounds& around_;
  Context& context_;
  SubmissionLine& line_;
  const Sweep& sweep_;
  const WorkloadKey key_;
  const WorkloadKind kind_ = KindOf(key_);

  std::map<PodUid, ManagedPod> pods_;
  std::optional<Reason> reason_;  // For all of its waiting pods.
  Backoff backoff_;               // Of its next try for an allocation.
  AllocationId ordered_;          // The one that it submitted or adopted, until that is revoked.
  AllocationId newest_orphan_;
  bool awaits_list_ = false;

  std::optional<Result<Owner>> owner_;
  Call read_owner_;
  ParentWatch parent_;
};

// What a pod that follows the job is told when that has ended.
Reason ParentEndedReason(JobId parent);

}  // namespace berth::core
