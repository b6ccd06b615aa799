#pragma once

#include "scheduler/core/state.h"

// The core's parts, by file. Handle records an event. Advance functions look at the state and ask
// for whatever is missing, so they are safe to call at any time and any number of times.
namespace berth::core {

// pods.cpp: which pods are Berth's, and what stage each is in.
void Handle(State& s, const PodChanged& event);
void Handle(State& s, const PodDeleted& event);
void ObservePod(State& s, const PodPtr& pod);
void RemoveTenant(State& s, Workload& w, PodUid uid);
void Unseat(State& s, Tenant& tenant);
std::vector<Tenant*> WaitingTenants(Workload& w);

// proposal.cpp: what a workload asks of Slurm.
struct Proposal {
  std::vector<PodPtr> pods;
  JobRequest request;
  JobId parent;
  std::vector<std::string> within;
};
// Empty when it cannot be made yet; the workload's notice then says why, unless a read is pending.
std::optional<Proposal> Propose(State& s, Workload& w);
[[nodiscard]] Result<JobRequest> RequestOf(State& s, Workload& w, Tenant& tenant);
bool OwnerIsRead(State& s, Workload& w, const Pod& pod);
// Says why the workload waits, and tries again later with fresh reads.
void Postpone(State& s, Workload& w, Notice notice, Duration first_delay = Seconds(1));
void Handle(State& s, const OwnerRead& event);
void Handle(State& s, const ParentRead& event);

// intake.cpp: from waiting pods to a placeholder.
void AdvanceIntake(State& s, Workload& w);
void AdmitNextInLine(State& s);
void Settle(State& s, Placeholder& p);
void Handle(State& s, const JobSubmitted& event);
void Handle(State& s, const JobTested& event);

// jobs.cpp: what Slurm says of placeholders.
enum class Evidence { kSubmission, kListing, kExactRead };
void ObserveJob(State& s, Workload& w, Placeholder& p, const Job* job, Ticket ticket,
                Evidence evidence);
// Slurm itself ends an allocation whose submitter has timed out or died: as CANCELLED if it was
// pending, and else as FAILED. A list can show it alive first, and only its age hints at the cause.
bool MayHaveEndedUnanswered(const Job& job);
void ObserveListing(State& s);
void AdvanceLook(State& s, Workload& w, Placeholder& p);
void Handle(State& s, const JobRead& event);

// queue.cpp: a placeholder that waits in Slurm.
void AdvanceQueued(State& s, Workload& w, Placeholder& p);
void AdvanceReview(State& s);
std::string WithUnavailableNodes(const State& s, std::string message, const JobRequest& request);
void Handle(State& s, const NodesExcluded& event);

// binding.cpp: from a granted placeholder to bound pods.
void AdvanceBinding(State& s, Workload& w, Placeholder& p);
bool Covers(const Placeholder& p, const Pod& pod);
// Whether every pod that the placeholder was made for is still there.
bool IsWhole(const Workload& w, const Placeholder& p);
void Handle(State& s, const BindAnswered& event);

// ending.cpp: each side ends when the other does.
void Revoke(State& s, Workload& w, Placeholder& p);
void Release(State& s, Workload& w, Placeholder& p, std::string_view why);
void AdvanceTenantEndings(State& s, Workload& w);
void AdvanceRelease(State& s, Workload& w, JobId id);
void Handle(State& s, const JobEnded& event);
void Handle(State& s, const PodEvicted& event);

// notices.cpp: what pods are told.
Notice OutageNotice(const State& s);
void AdvanceNotices(State& s, Workload& w);
void AdvanceWarnings(State& s, Workload& w, Placeholder& p);
void Handle(State& s, const PodExplained& event);

// hold.cpp
void Handle(State& s, const HoldAsked& event);

// drains.cpp
void ObserveNode(State& s, NodeState& node, const SlurmNode& seen);
void AdvanceDrain(State& s, NodeState& node);
bool DrainedByBerth(const State& s, const std::string& node);
bool OutOfService(const State& s, const std::string& node);
void Handle(State& s, const DrainChanged& event);

// node_conditions.cpp
void PublishNodeConditions(State& s);

// orphans.cpp: marked jobs that no workload has claimed.
void NoteOrphans(State& s, bool inherited);
void ForgetOrphan(State& s, JobId id, const WorkloadKey& key);
void Sweep(State& s);
void Handle(State& s, const OrphanChecked& event);

// polling.cpp: the repeated reads of Slurm, and recovery from the first ones.
void AdvancePolls(State& s);
void Handle(State& s, const JobsListed& event);
void Handle(State& s, const ClusterRead& event);
void Handle(State& s, const SlurmStalled& event);

}  // namespace berth::core
