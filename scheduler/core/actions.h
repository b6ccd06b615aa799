#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bridge/log/log.h"
#include "bridge/model/job.h"
#include "bridge/model/pod.h"
#include "bridge/model/slurm_cluster.h"
#include "scheduler/core/gang.h"
#include "scheduler/core/mark.h"
#include "scheduler/placement/placement.h"

// What the core asks of the world. Each action that names an answer gets exactly one.
namespace berth::core {

// Orders reads: one with a higher ticket was asked for later.
using Ticket = std::uint64_t;

// Answered by JobSubmitted.
struct SubmitJob {
  WorkloadKey key;
  Submission submission;
};

// Observe mode's stand-in for SubmitJob. Answered by JobTested.
struct TestJob {
  WorkloadKey key;
  Submission submission;
};

// Answered by JobRead.
struct ReadJob {
  Ticket ticket = 0;
  WorkloadKey key;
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
  JobIdentity job;
  std::optional<int> exit_code;  // Absent: cancel it.
};

// Answered by NodesExcluded.
struct ExcludeNodes {
  JobIdentity job;
  std::vector<std::string> nodes;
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

// With the pod's uid and resource version as preconditions. Answered by BindAnswered.
struct BindPod {
  PodPtr pod;
  std::string node;
  PodMark mark;
  Time first_seen;
};

// Sets PodScheduled=False, with the same preconditions. Answered by PodExplained.
struct ExplainPod {
  PodPtr pod;
  std::string message;
};

// Sets DisruptionTarget, then deletes the pod of that uid. Answered by PodEvicted.
struct EvictPod {
  PodPtr pod;
  JobId job;
  std::string reason;
  std::string message;
};

// Answered by OwnerRead.
struct ReadOwner {
  WorkloadKey key;
  OwnerName owner;
};

// A live read: does a pod still run on this job? Answered by OrphanChecked.
struct CheckOrphan {
  JobId id;
  JobMark mark;
};

// The rest get no answer.

struct RecordEvent {
  PodPtr pod;
  bool warning = false;
  std::string reason;
  std::string message;
};

struct PrepareVolume {
  VolumeStep step;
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
};

struct AnswerHold {
  std::uint64_t request = 0;
  bool released = false;
};

// A decision, for the log. `what` is a constant, and labels a counter too.
struct Report {
  LogLevel level = LogLevel::kInfo;
  std::string_view what;
  LogFields fields;
};

using Action = std::variant<SubmitJob, TestJob, ReadJob, ReadParent, ListJobs, ReadCluster, EndJob,
                            ExcludeNodes, DrainNode, UndrainNode, BindPod, ExplainPod, EvictPod,
                            ReadOwner, CheckOrphan, RecordEvent, PrepareVolume, SetNodeCondition,
                            PublishStatus, AnswerHold, Report>;

}  // namespace berth::core
