#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bridge/log/log.h"
#include "bridge/model/posix.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/policy/limits.h"
#include "bridge/protocol/identity.h"
#include "bridge/protocol/partitions.h"
#include "bridge/protocol/reason.h"
#include "scheduler/core/base/owner.h"
#include "scheduler/core/base/use.h"
#include "scheduler/placement/placement.h"

// What the core asks of the world. Each action that names an answer gets exactly one.
namespace berth::core {

// Orders reads: one with a higher ticket was asked for later.
using Ticket = std::uint64_t;

// Berth's own number for an allocation. Unlike a job id, it is never used again.
using AllocationId = Id<struct AllocationIdTag, std::uint64_t>;

// Answered by JobSubmitted.
struct SubmitJob {
  AllocationId allocation;
  Submission submission;
};

// Observe mode's stand-in for SubmitJob. Answered by JobTested.
struct TestJob {
  AllocationId allocation;
  Submission submission;
};

// The will-run test of a request that Slurm has refused before. Answered by JobRetested.
struct RetestJob {
  WorkloadKey key;
  Submission submission;
};
// Answered by NameLookedUp.
struct LookUpName {
  PosixName name;
};
// Answered by JobRead.
struct ReadJob {
  Ticket ticket = 0;
  AllocationId allocation;
  JobId id;
};

// Answered by ParentRead.
struct ReadParent {
  WorkloadKey key;
  JobId id;
};

// Answered by JobsListed.
struct ListJobs {
  Ticket ticket = 0;
};

// Answered by ClusterRead.
struct ReadCluster {
  Ticket ticket = 0;
};

// Does nothing if a live read shows another job under that id. Answered by JobEnded.
struct EndJob {
  AllocationId allocation;
  JobIdentity job;
  std::optional<int> exit_code;  // Absent: cancel it.
  bool withdrawn = false;        // Its pods wait on, so its mark must first say who cancels it.
};

// Gives a user's job the marks of a loan, unless it has ended. Answered by LoanMarked.
struct MarkLoan {
  JobIdentity job;
  Adjustment marks;
};

// Raises a running job's time limit, if Slurm would take `like` from its user. Answered by
// JobExtended.
struct ExtendJob {
  JobIdentity job;
  Submission like;
};

// Only while the job waits. Answered by JobAmended.
struct AmendJob {
  AllocationId allocation;
  JobIdentity job;
  std::vector<Amendment> amendments;  // For each of its components.
};

// Answered by NodesExcluded.
struct ExcludeNodes {
  AllocationId allocation;
  JobIdentity job;
  std::vector<std::string> host_lists;  // For each of its components.
};

// Leaves a node that is already drained or down, with a reason, as it is. Answered by DrainChanged.
struct DrainNode {
  std::string node;
  std::string reason;
};

// Only if a live read shows this very reason. Answered by DrainChanged.
struct UndrainNode {
  std::string node;
  std::string reason;
};

// Answered by NodeWritten.
struct RegisterNode {
  ExternalNode node;
};

// Only if a live read shows it out of service for this very reason, and with this feature. Answered
// by NodeWritten.
struct DeleteNode {
  std::string node;
  std::string reason;
  std::string feature;
};

// What a member is told of its gang.
struct PlaceInGang {
  std::uint32_t rank = 0;
  std::uint32_t size = 0;
  std::string nodes;  // With commas. Rank 0 is on the first.
};

// With the pod's uid and resource version as preconditions. Answered by BindAnswered.
struct BindPod {
  PodPtr pod;
  std::string node;
  PodMark mark;
  Time first_seen;
  std::string gpu_indexes;  // Such as "1,3"; empty if it has none.
  std::optional<PlaceInGang> place;
  StringMap of_job;  // The annotations behind its SLURM_ variables, if it has those.
};

// Sets PodScheduled=False and the wait record, with the same preconditions. Answered by
// PodExplained.
struct ExplainPod {
  PodPtr pod;
  std::string message;
  std::string record;
  bool unschedulable = true;  // Whether its reason is the one that node autoscalers act on.
};

// Resizes a pod that is not bound, with the same preconditions. Answered by PodLimited.
struct LimitPod {
  PodPtr pod;
  std::vector<NewLimit> limits;
};

// Sets DisruptionTarget, then deletes the pod of that uid. Answered by PodEvicted.
struct EvictPod {
  PodPtr pod;
  JobId job;
  Reason reason;
  std::optional<Seconds> grace_period;  // In place of the pod's own, which is longer.
};

// Asks the Eviction API, which a disruption budget can refuse. Answered by PodReplaced.
struct ReplacePod {
  PodPtr pod;
  JobId job;
  Reason reason;
};

// Answered by VolumesPrepared.
struct PrepareVolumes {
  PodUid pod;
  std::vector<VolumeStep> steps;
};

// Each write names the version of the object that it was decided on, so one that comes late fails.
// Answered by DevicesPrepared.
struct PrepareDevices {
  PodPtr pod;
  // These lose the pod's reservation, and with their last reservation their devices.
  std::vector<ResourceClaim> to_release;
  // These are made if need be, allocated unless they are, and reserved for the pod.
  std::vector<ClaimPlan> to_reserve;
  std::optional<ExtendedClaim> to_name;  // In the pod's status.
};

// Changes nothing that matters, so that Kubernetes' claim controller looks at the claim again.
struct NudgeClaim {
  std::string ns;
  std::string name;
};

// Answered by OwnerRead.
struct ReadOwner {
  OwnerName owner;
};

// A live read: does a pod still run on any of these jobs? Answered by OrphansChecked.
struct CheckOrphans {
  struct Orphan {
    AllocationId allocation;
    JobId id;
    WorkloadKey key;
  };
  std::string ns;
  std::string pod;  // Empty if it may be any, as in a gang or a pool.
  std::vector<Orphan> orphans;
};

// The rest get no answer.

struct RecordEvent {
  PodPtr pod;
  bool warning = false;
  std::string reason;
  std::string message;
  JobId job;               // So that `kubectl berth why` can find a pod that is gone by its job.
  bool is_ending = false;  // It says how the pod ended.
};

struct SetNodeCondition {
  std::string node;
  bool available = false;
  std::string reason;
  std::string message;
  bool changed = true;
};

struct PublishStatus {
  SlurmSettings settings;  // With the KillWait that applies.
  PlaceholderKind kind = PlaceholderKind::kAllocation;
  PartitionsOverview partitions;
  SiteSizes sizes;
  bool operator==(const PublishStatus&) const = default;
};

struct CountUse {
  std::map<Tenant, Use> by_tenant;
};

struct AnswerHold {
  std::uint64_t request = 0;
  bool released = false;
  std::string proof;  // That it is Berth which says so.
};

// A decision, for the log. `what` is a constant, and labels a counter too.
struct Report {
  LogLevel level = LogLevel::kInfo;
  std::string_view what;
  LogFields fields;
};

using Action =
    std::variant<SubmitJob, TestJob, RetestJob, LookUpName, ReadJob, ReadParent, ListJobs,
                 ReadCluster, EndJob, MarkLoan, ExtendJob, AmendJob, ExcludeNodes, DrainNode,
                 UndrainNode, RegisterNode, DeleteNode, BindPod, ExplainPod, LimitPod, EvictPod,
                 ReplacePod, PrepareVolumes, PrepareDevices, NudgeClaim, ReadOwner, CheckOrphans,
                 RecordEvent, SetNodeCondition, PublishStatus, CountUse, AnswerHold, Report>;

}  // namespace berth::core
