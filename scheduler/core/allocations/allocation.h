#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bridge/policy/plan.h"
#include "scheduler/core/allocations/allocation_state.h"
#include "scheduler/core/allocations/exclusions.h"
#include "scheduler/core/allocations/seats.h"

namespace berth::core {

// What a member has of its gang's job, where members may share a node.
struct Part {
  Portion portion;
  std::uint32_t gpus = 0;
  std::size_t place = 0;  // Of its node, among the job's.
};

// What a workload asks of Slurm. It is a wish: pods are judged by the grant.
struct Order {
  std::vector<PodPtr> pods;
  std::set<PodUid> uids;  // Of those pods.
  JobRequest request;
  JobMark mark;
  std::vector<std::string> within;  // Its parent's nodes, if it has one.
  std::optional<Time> parent_end;
  std::optional<Pooling> pooling;
  std::vector<Part> parts;  // For each of `pods`, if the mark has `members`.
  PodPtr crowd;             // Stands for the members that share the fullest node, if any do.
};

// Slurm itself ends an allocation whose submitter has timed out or died: as CANCELLED if it was
// pending, and else as FAILED. A list can show it alive first, and only its age hints at the cause.
bool MayHaveEndedUnanswered(const Job& job);

// Whether the job's mark says that Berth itself gave it back.
bool WasWithdrawn(const Job& job);

// What a warning of its time limit adds for this pod. It may be empty.
std::string AdviceOnTimeLimit(const Pod& pod);

inline Time Halfway(Time start, Time end) { return start + (end - start) / 2; }

// One Slurm job of Berth's, what Slurm last said that it grants, and the seats on that.
class Allocation {
 public:
  using State = AllocationState;
  // A list and a reply say less than a read, and a list may lack a job that exists.
  enum class Source { kReply, kList, kRead };

  Allocation(Context& context, SlurmView& slurm, Nodes& nodes, AllocationId id, State initial,
             JobMark mark);

  // allocation.cpp: how it begins, and what Slurm says of it.
  void Submit(Order order, Feasibility feasible, Submission submission);
  void Handle(const JobSubmitted& event);
  void Forget();
  void Discover(const Job& job, bool inherited);
  void Adopt(Order order);
  // A pool's queued job passes to another pod with the same needs.
  void HandTo(const PodPtr& pod);
  void ClaimFor(const PodPtr& pod, const PodMark& mark);
  // Lets go of older copies of a bound pod, and of what only served to place it.
  void Refresh(const PodPtr& pod);
  void Observe(const Job* job, Ticket ticket, Source source);
  void ObserveList();
  void WantRead() { read_wanted_ = true; }
  // For a caller that a read which is already under way will serve.
  void WantSomeRead() { read_wanted_ = read_wanted_ || !read_.InFlight(); }
  void AdvanceRead();
  void Handle(const JobRead& event);
  // A guard or a batch script has asked about it.
  void HearFromNode();
  void HearOfScript(const std::string& node);

  // ending.cpp: how it ends, and what holds its nodes until then.
  void Revoke(Reason reason);
  // Berth gives it back, although its pods may wait on.
  void Withdraw(const std::string& why);
  // The sweep has found no pod on this orphan.
  void Abandon(bool end_job);
  // A pool's job outlives its pods until this is called, which it may be unless it IsNeeded.
  void EndIdle(const std::string& why);
  void RecordOutcome(const Pod& pod);
  void AdvanceEnding(bool pods_wait);
  void Handle(const JobEnded& event);
  // Drains the pod's node, if Berth can be sure that it is the right one. Returns whether it does.
  bool DrainFor(const PodUid& uid);
  // Until when other jobs are kept off the seat with no drain; empty if for as long as need be.
  std::optional<Time> HeldUntil(const Seat& seat) const;
  // Whether a pod keeps the job from ending. One on a node that takes no jobs does not.
  bool IsNeeded() const;
  // Whether no pod runs on it or ever will, other than on nodes that Berth has drained.
  bool IsReleased() const;
  // By when the seat of an unseen pod is free; empty while that cannot be told.
  std::optional<Time> UnseenStoppedBy(const Seat& seat) const;

  // notice.cpp: an end that is foreseen, and the time that a pod gets to stop.
  void AdvanceWarnings();
  // When a pod whose grace period is too long for KillWait must be told to stop.
  std::optional<Time> EarlyStopOf(const Pod& pod) const;
  Reason ReasonForEarlyStop() const;
  // The grace period that there is still time for, if that is less than the pod's.
  std::optional<Seconds> ShortenedGraceOf(const Seat& seat) const;
  // Pods are leaving because its end is near, so it takes no more, unless the end is put off.
  void Retire() { retired_for_ = job_.end; }
  bool IsRetired() const { return retired_for_ && retired_for_ == job_.end; }

  AllocationId Id() const { return id_; }
  template <typename... States>
  bool Is(States... states) const {
    return state_.Is(states...);
  }
  // Whether pods run on it by right, or may come to.
  bool IsLive() const;
  // Whether the job has ended in Slurm, or never began.
  bool IsOver() const;
  bool IsPooled() const { return KindOf(Key()) == WorkloadKind::kPool; }
  // Whether a node of it may have several pods.
  bool SharesNodes() const { return IsPooled() || mark_.members != 0; }
  bool IsInherited() const { return origin_ == Origin::kEarlierLeader; }
  bool IsAdopted() const { return origin_ != Origin::kOwnSubmission; }
  bool IsListed() const { return presence_ == Presence::kSeen; }
  bool IsDescribed() const { return identity_.basis == JobIdentity::Basis::kRecord; }
  bool IsBeingRead() const { return read_wanted_ || read_.InFlight(); }
  // Whether a pod has been bound to it.
  bool WasUsed() const { return used_; }
  void MarkUsed() { used_ = true; }

  const WorkloadKey& Key() const { return mark_.key; }
  const JobMark& Mark() const { return mark_; }
  // Empty for an orphan that has lost its mark.
  const std::string& Namespace() const {
    return mark_.ns.empty() && witness_ ? witness_->ns : mark_.ns;
  }
  const JobIdentity& Identity() const { return identity_; }
  JobId JobNumber() const { return identity_.id; }
  const Job& Record() const { return job_; }
  // Null if it was found with pods already on it or with none, and once its lone pod is bound.
  const Order* Ordered() const { return order_.get(); }
  bool IsOrderedFor(const PodUid& uid) const { return order_ && order_->uids.contains(uid); }
  // Why its pods must go. Present once it is neither live nor on its way to that.
  const std::optional<Reason>& Revocation() const { return revocation_; }
  Time InStateSince() const { return since_; }
  Ticket GrantedAt() const { return granted_at_; }
  Time GrantedSince() const { return granted_since_; }
  // Since when Slurm has had nothing more to say of its start: no boot, and no Prolog that it
  // reports.
  Time LaunchedSince() const { return launched_since_; }
  // Whether the grant, as last reported, has room for `needs` on that node.
  bool Grants(const std::string& slurm_node, const NodeGrant& needs) const;
  Granted DescribeGrant() const;
  // Only a read tells which devices the job has.
  bool KnowsGres() const { return gres_.has_value(); }
  const std::vector<Gres>& GresOn(const std::string& slurm_node) const;
  // The same, less the GPUs that other pods' seats have there.
  std::vector<Gres> GresLeftFor(const PodUid& uid, const std::string& slurm_node) const;

  void Log(std::string_view what, LogFields fields = {}, LogLevel level = LogLevel::kInfo);
  void ReportRefusal(const std::string& write, const std::string& words);

  Seats seats;
  Exclusions exclusions;

 private:
  enum class Origin { kOwnSubmission, kEarlierLeader, kFoundLater };
  enum class Presence {
    kSeen,
    kUnlisted,  // The last list lacked it, and no read has found it since.
    kLost,      // Slurm no longer knows it.
  };
  struct Failure {
    Time at;
    int exit_code = 0;
  };

  void Enter(State state);
  void Remember(const Job& job);
  void ObserveGres(const Job& job);
  void ObserveAbsence(Source source);
  void ObserveRunning(Source source);
  void Confirm();
  bool IsStranger(const Seat& seat) const;
  void CheckSeat(const Seat& seat);
  void CheckLoad();
  bool ScriptsAreRunning() const;
  Reason ReasonFromSlurm() const;
  void AdvanceUnseenSeats();
  void BeginEnding(std::string why);
  std::optional<Time> HeldBySlurmUntil(const Seat& seat) const;
  Seconds LongestHoldFor(const Seat& seat) const;
  Seconds KillWait() const;
  bool OutlastsKillWait(Seconds grace_period) const;
  // The grace period that there is time for once the job has ended.
  Seconds AllowanceFor(const Pod& pod) const;
  std::string DescribeComingEnd() const;

  Context& context_;
  SlurmView& slurm_;
  Nodes& nodes_;
  const AllocationId id_;
  Machine<State> state_;
  Time since_;
  Origin origin_ = Origin::kOwnSubmission;

  JobMark mark_;  // Its key is empty for an orphan that is known only by its tag.
  JobIdentity identity_;
  std::unique_ptr<Order> order_;
  PodPtr witness_;  // The pod that its log lines name, and that hears of refusals.

  Job job_;
  std::vector<std::string> sorted_nodes_;
  std::optional<std::map<std::string, std::vector<Gres>>> gres_;  // By node.
  Presence presence_ = Presence::kSeen;
  Ticket known_at_ = 0;    // Reads asked for before this may show an earlier job with its id.
  Ticket changed_at_ = 0;  // Reads asked for before this may show it as it was before.
  Ticket granted_at_ = 0;
  Time granted_since_;
  int lists_since_submission_ = 0;
  Time launched_since_;
  std::set<std::string> started_scripts_;  // By node, until it is ready.
  bool read_wanted_ = false;
  Call read_;

  bool used_ = false;
  std::optional<Failure> first_failure_;
  std::optional<Cause> warned_of_;
  std::optional<Time> retired_for_;
  std::optional<Reason> revocation_;
  std::optional<Time> seen_ending_;
  Call end_;
};

}  // namespace berth::core
