#include "scheduler/core/explain/endings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bridge/model/annotations.h"
#include "bridge/model/hostlist.h"
#include "scheduler/core/explain/amounts.h"

namespace berth::core::explain {
namespace {

std::string WhyCancelledBySlurm(const Job& job) {
  const std::string where = job.nodes.empty() ? "" : " on " + FormatHostList(job.nodes);
  switch (job.fault) {
    case SlurmFault::kFailedStart:
      return fmt::format("was cancelled by Slurm, as its Prolog or its launch failed{}", where);
    case SlurmFault::kPartitionGone:
      return "was cancelled by Slurm, as its partition was removed";
    case SlurmFault::kDependency:
      return "was cancelled, with a dependency that cannot be met";
    default:
      return fmt::format("was cancelled as it started{}, as Slurm does when a Prolog fails", where);
  }
}

std::string WhatBecameOf(Cause cause, const Job& job) {
  switch (cause) {
    case Cause::kJobCancelled:
      return "was cancelled: CANCELLED";
    case Cause::kJobPreempted:
      return "was preempted: PREEMPTED";
    case Cause::kJobTimedOut:
      return "reached its time limit: TIMEOUT";
    case Cause::kNodeFailed:
      return "lost its node, or the node did not boot: NODE_FAIL";
    case Cause::kJobSuspended:
      return "was suspended, which a pod cannot be: SUSPENDED";
    case Cause::kJobRequeued:
      return "was put back in the queue: REQUEUED";
    case Cause::kJobFailed:
      return job.state == JobState::kCancelled ? WhyCancelledBySlurm(job) : "failed: FAILED";
    default:
      return "ended: COMPLETED";
  }
}

std::string AdviceOnTimeLimit(const Pod& pod) {
  const auto mark = ReadPodMark(pod);
  if (mark && mark->replace_before_time_limit) return "";
  return fmt::format(
      ". To have a controller's pods replaced ahead of the limit, one after another, give its pod "
      "template the annotation {}: replace",
      names::kBeforeTimeLimit);
}

}  // namespace

Reason JobLost(JobId job) {
  return {Cause::kJobLost, fmt::format("Slurm job {} no longer exists", job.value)};
}

Reason JobTakenBack(Cause cause, const Job& job) {
  std::string detail = job.reason.empty() ? "" : " (" + job.reason + ")";
  if (!job.remark.empty()) detail += fmt::format(" (Slurm says: {})", job.remark);
  return {cause, fmt::format("Slurm job {} {}{}", job.id.value, WhatBecameOf(cause, job), detail)};
}

Reason JobUnmarked(JobId job) {
  return {Cause::kJobUnmarked,
          fmt::format("Slurm job {} lost both its comment and its session id as it was "
                      "submitted, so Berth could not find it again after a restart. Check the "
                      "site's job_submit plugins",
                      job.value)};
}

Reason JobOfAnotherNamespace(JobId job) {
  return {Cause::kJobLost, fmt::format("Slurm job {} serves another namespace", job.value)};
}

Reason Withdrawn(JobId job, const std::string& why) {
  return {Cause::kJobWithdrawn, fmt::format("Berth gave Slurm job {} back: {}", job.value, why)};
}

Reason EndedByBerth(JobId job) {
  return {Cause::kJobEnded, fmt::format("Berth ended Slurm job {}", job.value)};
}

Reason ParentEnded(JobId parent) {
  return {Cause::kParentEnded,
          fmt::format("Slurm job {}, which the pod follows, has ended", parent.value)};
}

Reason GangNotBound(JobId job, const Pod& member, const std::string& why) {
  return {Cause::kGangNotBound,
          fmt::format("Berth gave Slurm job {} back, since pod {} could not be bound: {}",
                      job.value, member.name, why)};
}

Reason BindingUndone(JobId job) {
  return {Cause::kJobLost, fmt::format("The API server has forgotten that the pod was bound to "
                                       "Slurm job {}, as after a restore of etcd",
                                       job.value)};
}

Reason PodNotCovered(const Job& job, const Pod& pod, const NodeGrant& needs,
                     const std::string& slurm_node) {
  return {
      Cause::kJobShrunk,
      fmt::format("Slurm job {} no longer covers pod {}, which needs {} on {}: it now has {} on {}",
                  job.id.value, pod.name, Describe(needs), slurm_node, Describe(job.per_node),
                  fmt::join(job.nodes, ","))};
}

Reason PodsNotCovered(const Job& job, Portion load) {
  return {Cause::kJobShrunk,
          fmt::format("Slurm job {} no longer covers its pods, which need {}: it now has {}",
                      job.id.value, Describe(load), Describe(job.per_node))};
}

Reason DevicesChanged(JobId job, const std::string& slurm_node) {
  return {Cause::kJobShrunk,
          fmt::format("Slurm job {} no longer has the devices on {} that its pod was given",
                      job.value, slurm_node)};
}

Reason SeatIsSurplus(JobId job) {
  return {Cause::kJobShrunk,
          fmt::format("Slurm job {} has no room for the pod beside its others: it has shrunk, "
                      "or a pod that seemed to have stopped runs again",
                      job.value)};
}

Reason RunsAgainUnheld(JobId job) {
  return {Cause::kJobShrunk,
          fmt::format("The pod runs again, but Slurm job {} no longer holds its place", job.value)};
}

Reason ResizedBeyondSeat(JobId job, Portion seat) {
  return {Cause::kResized,
          fmt::format("The pod was resized beyond its seat in Slurm job {}, which has {}. Create "
                      "a new pod with the larger requests",
                      job.value, Describe(seat))};
}

Reason ResizedBeyondJob(JobId job) {
  return {Cause::kResized,
          fmt::format("The pod was resized beyond what Slurm job {} reserves, which cannot "
                      "grow. Create a new pod with the larger requests",
                      job.value)};
}

Reason SeatTimedOut(JobId job, Duration limit) {
  return {Cause::kJobTimedOut,
          fmt::format("The pod reached its time limit of {} minutes in Slurm job {}: TIMEOUT",
                      limit / std::chrono::minutes(1), job.value)};
}

Reason Replaced(JobId job, Time limit) {
  return {Cause::kReplaced,
          fmt::format("The pod's time in Slurm job {} ends at {}, so it is replaced ahead of that",
                      job.value, FormatTime(limit))};
}

Reason Moved(const std::string& slurm_node) {
  return {Cause::kMoved,
          fmt::format("Slurm node {} is wanted for maintenance, so the pod is replaced on another",
                      slurm_node)};
}

RecordEvent WarningOfMaintenance(const PodPtr& pod, const std::string& slurm_node, bool is_drain,
                                 const std::string& reason, bool moves) {
  return {
      pod, true, "SlurmMaintenanceWarning",
      fmt::format(
          "Slurm node {} is {}{}. {}", slurm_node,
          is_drain ? "being drained" : "reserved for maintenance",
          reason.empty() ? "" : " (" + reason + ")",
          moves ? "The pod will be replaced in its turn, if another node can take it"
                : "The pod runs on until its job ends, but an operator may be waiting for that")};
}

Reason EarlyStop(const Job& job) {
  return {job.preempting ? Cause::kJobPreempted : Cause::kJobTimedOut,
          ComingEnd(job) + ", and the pod needs the time until then to stop"};
}

std::string ComingEnd(const Job& job) {
  return fmt::format("Slurm job {} {} at {}", job.id.value,
                     job.preempting ? "will be preempted" : "reaches its time limit",
                     FormatTime(*job.end));
}

RecordEvent WarningOfEnd(const Job& job, const PodPtr& pod, std::optional<Time> early_stop) {
  return {pod, true, job.preempting ? "SlurmPreemptionWarning" : "SlurmTimeLimitWarning",
          fmt::format("{}, and the pod will be deleted {}{}", ComingEnd(job),
                      early_stop ? "at " + FormatTime(*early_stop) : "then",
                      job.preempting ? "" : AdviceOnTimeLimit(*pod))};
}

RecordEvent WarningOfSeatsLimit(const PodPtr& pod, Time until) {
  return {pod, true, "SlurmTimeLimitWarning",
          fmt::format("The pod reaches its time limit at {}, and will be deleted then{}",
                      FormatTime(until), AdviceOnTimeLimit(*pod))};
}

RecordEvent WarningOfDrain(const PodPtr& pod, JobId job, const std::string& slurm_node,
                           const std::string& node) {
  return {pod, true, "SlurmNodeDrained",
          fmt::format("The pod has not stopped, and Slurm job {} cannot hold its node any "
                      "longer, so Slurm node {} is drained until the pod is gone. If this lasts, "
                      "check the kubelet on {}",
                      job.value, slurm_node, node)};
}

}  // namespace berth::core::explain
