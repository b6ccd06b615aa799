#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/core/allocations/allocation_state.h"
#include "scheduler/core/allocations/amendments.h"
#include "scheduler/core/allocations/exclusions.h"
#include "scheduler/core/allocations/granted_devices.h"
#include "scheduler/core/allocations/order.h"
#include "scheduler/core/allocations/seat_rules.h"

namespace berth::core {

// One Slurm job of Berth's, what Slurm last said that it grants, and the seats on that.
class Allocation {
 public:
  using State = AllocationState;
  // A list and a reply say less than a read, and a list may lack a job that exists.
  enum class Source { kReply, kList, kRead };

  Allocation(Context& context, SlurmView& slurm, Nodes& nodes, SeatRulesOf rules_of,
             AllocationId id, State initial, JobMark mark);

  // How it begins, and what Slurm says of it.
  void Submit(Order order, Feasibility feasible, Submission submission);
  void Handle(const JobSubmitted& event);
  void Forget();
  void Discover(const Job& job, bool inherited);
  void Adopt(Order order);
  // For a loan, which is ordered for nobody.
  void Borrow(const PodPtr& first);
  // A queued job passes to another pod with the same needs.
  void HandTo(const PodPtr& pod);
  void Handle(const JobAmended& event);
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

  // How it ends.
  void Revoke(Reason reason);
  // Berth gives it back, although its pods may wait on.
  void Withdraw(const std::string& why);
  // The sweep has found no pod on this orphan.
  void Abandon(bool end_job);
  // A job that outlives its pods does so until this is called, which it may be unless it IsNeeded.
  void EndIdle(const std::string& why);
  void RecordOutcome(const Pod& pod);
  void AdvanceEnding(bool pods_wait);
  void Handle(const JobEnded& event);
  // Drains the pod's node, if Berth can be sure that it is the right one. Returns whether it does.
  bool DrainFor(const PodUid& uid);
  // Whether a pod keeps the job from ending. One on a node that takes no jobs does not.
  bool IsNeeded() const;
  // Whether no pod runs on it or ever will, other than on nodes that Berth has drained.
  bool IsReleased() const;
  // Returns whether its pods have yet to be warned of an end for that cause.
  bool NoteWarning(Cause coming) { return std::exchange(warned_of_, coming) != coming; }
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
  SeatRules Rules() const { return rules_of_(Key()); }
  // Whether a node of it may have several pods.
  bool SharesNodes() const { return Rules().takes_any_pod || mark_.members != 0; }
  bool IsInherited() const { return origin_ == Origin::kEarlierLeader; }
  bool IsAdopted() const { return origin_ != Origin::kOwnSubmission; }
  bool IsListed() const { return presence_ == Presence::kSeen; }
  bool IsLost() const { return presence_ == Presence::kLost; }
  // Whether Slurm's own record of it has been read, which says more than the reply to a submission.
  bool IsDescribed() const { return identity_.basis == JobIdentity::Basis::kRecord; }
  bool IsBeingRead() const { return read_wanted_ || read_.InFlight(); }
  // Whether a pod has been bound to it.
  bool WasUsed() const { return used_; }
  // Whether a pod may already be running on it, so that it can no longer be given back.
  bool IsCommitted() const;
  void MarkUsed() { used_ = true; }

  const WorkloadKey& Key() const { return mark_.key; }
  const JobMark& Mark() const { return mark_; }
  // Empty for an orphan that has lost its mark.
  const std::string& Namespace() const {
    return mark_.ns.empty() && witness_ ? witness_->ns : mark_.ns;
  }
  const JobIdentity& Identity() const { return identity_; }
  JobId JobNumber() const { return identity_.id; }
  // Whether that is its id, or that of one of its components.
  bool HasJob(JobId id) const;
  // Empty unless this leader submitted it.
  const std::string& Nonce() const { return nonce_; }
  const Job& Record() const { return job_; }
  // Null if it was found with pods already on it or with none, and once its lone pod is bound.
  const Order* Ordered() const { return order_.get(); }
  // What was asked for on that node. Null when Ordered is.
  const JobRequest* RequestOn(const std::string& slurm_node) const;
  bool IsOrderedFor(const PodUid& uid) const { return order_ && order_->uids.contains(uid); }
  // Why its pods must go. Present once it is neither live nor on its way to that.
  const Reason* Revocation() const { return revocation_.get(); }
  Time InStateSince() const { return since_; }
  Ticket GrantedAt() const { return granted_at_; }
  Time GrantedSince() const { return granted_since_; }
  // Since when Slurm has had nothing more to say of its start: no boot, and no Prolog that it
  // reports.
  Time LaunchedSince() const { return launched_since_; }
  // Whether a node's silence means that nothing holds it yet: a Prolog may be running unseen, or
  // another node's script has shown that Berth can be reached.
  bool AwaitsEveryScript() const;
  // Whether the grant, as last reported, has room for `needs` on that node.
  bool Grants(const std::string& slurm_node, const NodeGrant& needs) const;
  Granted DescribeGrant(const std::string& slurm_node) const;
  std::optional<Time> SeenEndingAt() const { return seen_ending_; }

  void Log(std::string_view what, LogFields fields = {}, LogLevel level = LogLevel::kInfo);
  void ReportRefusal(const std::string& write, const std::string& words);

  Seats seats;
  GrantedDevices devices;
  Exclusions exclusions;
  Amendments amendments;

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
  void ObserveAbsence(Source source);
  void ObserveRunning(Source source);
  void Confirm();
  void CheckSeat(const Seat& seat);
  void ExpelSurplus();
  void CheckLoad();
  bool ScriptsAreRunning() const;
  Reason ReasonFromSlurm() const;
  void BeginEnding(std::string why);

  Context& context_;
  SlurmView& slurm_;
  Nodes& nodes_;
  const SeatRulesOf rules_of_;
  const AllocationId id_;
  Machine<State> state_;
  Time since_;
  Origin origin_ = Origin::kOwnSubmission;

  JobMark mark_;  // Its key is empty for an orphan that is known only by its tag.
  JobIdentity identity_;
  std::string nonce_;
  std::unique_ptr<Order> order_;
  PodPtr witness_;  // The pod that its log lines name, and that hears of refusals.

  Job job_;
  std::vector<std::string> sorted_nodes_;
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

  bool was_ready_ = false;
  bool used_ = false;
  std::optional<Failure> first_failure_;
  std::optional<Cause> warned_of_;
  std::optional<Time> retired_for_;
  std::unique_ptr<const Reason> revocation_;
  std::string withdrawn_for_;  // For the log.
  std::optional<Time> seen_ending_;
  Call end_;
};

}  // namespace berth::core
