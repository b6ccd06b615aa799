#pragma once

#include <map>
#include <optional>
#include <vector>

#include "bridge/policy/plan.h"
#include "scheduler/core/allocations/sweep.h"
#include "scheduler/core/pods/managed_pod.h"
#include "scheduler/core/workloads/commons.h"
#include "scheduler/core/workloads/parent_watch.h"

namespace berth::core {

// Pods that are placed together, on one allocation at a time. A pooled pod waits as a lone pod, and
// moves to the workload of the piece that seats it, or that it founds. A member for which its
// gang's job has no seat moves to a lone workload.
class Workload {
 public:
  Workload(const Surrounds& surrounds, Commons& commons, const Sweep& sweep, WorkloadKey key);
  Workload(const Workload&) = delete;

  // workload.cpp: its pods, and the steps of a reconcile.
  ManagedPod& Add(const PodPtr& pod);
  void Remove(const PodUid& uid) { pods_.erase(uid); }
  // Looks at the state and asks for whatever is missing, so it is safe to call at any time.
  void Reconcile();
  // Sends each waiting member that already has a job of its own to the workload of that job.
  void ReleaseMembersWithJobs();
  // Settles what was pending when the last leader went.
  void Recover();
  // Something that its request depends on has changed.
  void Reconsider();
  void ObserveList();
  // The pod has just finished, or been deleted.
  void NoteEnd(const Pod& pod);
  void Handle(const ParentRead& event) { parent_.Handle(event); }

  // submission.cpp: Slurm's answers.
  void HandleSuccess() { reason_.reset(); }
  void HandleFailure(const Allocation& submitted, const SlurmError& error);
  void HandleEstimate(const Allocation& tested, const Job& estimate);

  std::map<PodUid, ManagedPod>& Pods() { return pods_; }
  const std::map<PodUid, ManagedPod>& Pods() const { return pods_; }
  // Whether it has nothing left to remember.
  bool IsOver() const;
  // Whether it is busy with something after which it may adopt an orphan.
  bool MayClaimOrphan() const;
  // What the pod is doing, as the metrics name it.
  std::string_view ActivityOf(const ManagedPod& pod) const;
  Tenant TenantOf(const ManagedPod& waiting) const;

 private:
  struct Assignment {
    ManagedPod* pod;
    std::string slurm_node;
    std::uint32_t rank = 0;
    std::optional<Part> part;
    const JobRequest* request = nullptr;
  };
  // A waiting member that its gang's running job could carry.
  struct Latecomer {
    ManagedPod* pod;
    Plan plan;
  };
  struct Lineage {
    std::vector<PodOwner> owners;
    std::vector<std::string> warnings;  // Of those that could not be read.
  };

  // workload.cpp
  Allocation* Live() const;
  std::vector<ManagedPod*> WaitingPods();
  bool IsWhole(const Allocation& allocation) const;
  void AdvanceLive(Allocation& allocation);
  void SettleRevocation();
  void UndoPreparations();
  void SettleRecord(ManagedPod& pod);
  void Postpone(Reason reason);
  // After a job that came to nothing. Such tries become rare, since each is a job in Slurm.
  void PostponeAfterWaste(Reason reason, Duration first);
  void Halt(Reason reason);
  void Explain();
  const std::optional<Reason>& ReasonOf(const PodUid& uid) const;
  Reason OutageReason() const;

  // owners.cpp
  std::optional<Result<Owner>> LookAtOwner(const OwnerName& name);
  std::optional<Lineage> LookAtLineage(const Pod& pod);

  // proposal.cpp
  // Empty when it cannot be made yet; the reason then says why, unless a read is pending.
  std::optional<Order> Propose();
  // Empty while a read is pending, or after one has failed for now.
  std::optional<Result<Plan>> PlanFor(ManagedPod& member, const Job* parent);
  bool AwaitNamespace(const Pod& pod);
  void AwaitDevices(const Pod& pod, const DeviceProblem& problem);
  void RefuseForParent(JobId id, const ParentStanding& standing);

  // gang_proposal.cpp
  bool GatherGang(std::vector<ManagedPod*>& members);
  void SayIncomplete(const Pod& first, std::size_t existing, std::uint32_t size);
  [[nodiscard]] Result<void> LayOut(Order& order, const std::vector<Plan>& plans) const;

  // beyond_minimum.cpp
  void NoteStanding(const ManagedPod& pod);
  void SendApart(ManagedPod& member);
  [[nodiscard]] static Result<void> FitToOneNode(const ManagedPod& member, Plan& plan);
  void OfferVacancies();
  void ReturnToGang();

  // replacing.cpp
  std::optional<Time> LimitIfDue(const ManagedPod& pod, const Allocation& allocation);
  void AdvanceReplacement(ManagedPod& pod);

  // intake.cpp
  void AdvanceIntake();
  bool Adopt(Order& order);
  bool AwaitEarlierJobs(const Order& order);
  bool AwaitPause(const Order& order);
  bool RefuseUnknownUser(const Order& order);
  void SayIfThrottled();

  // submission.cpp
  void Submit(Order order);
  void Reject(const JobRequest& request, const std::string& words, const std::string& summary);
  Feasibility Evaluate(std::vector<PodPtr> pods, const Order& order, const JobRequest& request,
                       bool heed_unsettled) const;
  bool DropImpliedLimit(const JobRequest& request, const std::string& slurms_words);
  std::string WithUnavailableNodes(std::string message, const JobRequest& request) const;
  Reason AboutRequest(Reason reason, const JobRequest& request) const;

  // queueing.cpp
  void AdvanceQueued(Allocation& allocation);
  void SayQueued(const Allocation& allocation, const JobRequest& request);
  bool IsCrowdedOutByParent(const Allocation& allocation, const JobRequest& request) const;

  // pool_intake.cpp
  bool AwaitSeatInPool(const Order& order);
  bool SeekSeat(const Pod& pod, Booking& booking);
  bool SeekSeatForFounder();
  void SayNoSeat(const Booking& booking);
  Booking* FoundersBooking();
  void SendPodsHome();
  bool FindFounder(Allocation& queued);
  bool AskForLess(const JobRequest& asked, const std::string& slurms_words);
  bool ShrinkQueuedPiece(Allocation& queued);
  void SettleFounding();

  // pool_seating.cpp
  void AdvancePiece(Allocation& piece);
  void SeatInPiece(Allocation& piece);
  bool SeatOneInPiece(Allocation& piece, ManagedPod& pod, Booking& booking, bool founds);
  void EndPieceIfIdle(Allocation& piece);

  // seating.cpp
  void AdvanceSeating(Allocation& allocation);
  bool JudgeGrant(Allocation& allocation);
  bool JudgeByPolicy(Allocation& allocation);
  bool RefuseGrant(Allocation& allocation, const std::string& why, const std::string& message);
  void AwaitReadiness(Allocation& allocation);
  bool AwaitUnseenPods(const Allocation& allocation);
  bool AwaitGres(Allocation& allocation);
  bool AwaitNeighbours(const Allocation& allocation);
  void SeatTogether(Allocation& allocation);
  void SayStarting(const Allocation& allocation, const std::string& why);
  void GiveBack(Allocation& allocation, const std::string& why, Duration first);

  // ranks.cpp
  std::vector<Assignment> AssignTogether(const Allocation& allocation);
  std::vector<Assignment> AssignLatecomers(const Allocation& allocation,
                                           const std::vector<Latecomer>& latecomers,
                                           std::vector<ManagedPod*>& surplus) const;
  std::optional<std::string> FindRoom(const Allocation& allocation, const Assignment& latecomer,
                                      const std::vector<Assignment>& earlier) const;
  void HeedSelectors(const Allocation& allocation, std::vector<Assignment>& assignments) const;
  // Its rank is left to the caller. Empty unless this is a gang.
  std::optional<PlaceInGang> DescribeGang(const Allocation& allocation,
                                          const std::vector<Assignment>& assignments) const;

  // latecomers.cpp
  void SeatLatecomers(Allocation& allocation);
  bool SortLatecomers(const Allocation& allocation, std::vector<Latecomer>& latecomers,
                      std::vector<ManagedPod*>& surplus);
  bool IsOfNewRollout(const ManagedPod& pod) const;
  bool AwaitLargerJob(const Allocation& allocation);
  void BindLatecomers(Allocation& allocation, const std::vector<Assignment>& assignments);

  const Surrounds& around_;
  Context& context_;
  Commons& commons_;
  const Sweep& sweep_;
  const WorkloadKey key_;
  const WorkloadKind kind_ = KindOf(key_);

  std::map<PodUid, ManagedPod> pods_;
  std::optional<Reason> reason_;  // For all of its waiting pods.
  Backoff backoff_;               // Of its next try for an allocation.
  AllocationId ordered_;          // The one that it submitted or adopted, until that is revoked.
  AllocationId newest_orphan_;
  bool awaits_list_ = false;

  Ticket reads_since_ = context_.NextTicket();  // Earlier reads of owners and users are too old.
  bool awaits_read_ = false;
  std::optional<Time> submitted_at_;
  Backoff waste_;    // Of the jobs that came to nothing.
  int misfits_ = 0;  // Those among them that Slurm started where the kubelet had no room.
  bool implied_limit_refused_ = false;
  bool returns_to_gang_ = false;
  ParentWatch parent_;

  // Of a pool's piece.
  Duration idle_timeout_ = PoolLimits().idle_timeout;
  std::optional<Time> idle_since_;
};

// A node that did not fit is excluded at the next try. What a site does to a job or to a Binding it
// will do again, so those tries become rare.
inline constexpr Duration kSoonRetry{100};
inline constexpr Seconds kRareRetry{5};

inline constexpr Seconds kQuietStart{2};  // A start that takes less needs no explaining.

// Whether a pod may already be running on it, so that it can no longer be given back.
bool IsCommitted(const Allocation& allocation);
// How many members a gang's job has seats for.
std::uint32_t CountRanks(const Allocation& allocation);
// Whether Slurm's words are about a job's time limit.
bool SpeaksOfTimeLimit(const std::string& words);

// What a pod that follows the job is told when that has ended.
Reason ParentEndedReason(JobId parent);

}  // namespace berth::core
