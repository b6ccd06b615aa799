#include "scheduler/core/explain/waits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "bridge/model/annotations.h"
#include "bridge/policy/text.h"
#include "scheduler/core/base/request_settings.h"
#include "scheduler/core/explain/amounts.h"

namespace berth::core::explain {
namespace {

// Slurm takes a job with no time limit to end a year after its start, and plans others behind that.
constexpr std::chrono::days kFarthestEstimate{90};

// Slurm's errors name a field, but not its value.
std::string DescribeRequest(const JobRequest& request) {
  std::string text = fmt::format("{} CPUs, {} MiB", request.cpus, request.memory_mib);
  if (request.gpus > 0) text += fmt::format(", {} GPUs", request.gpus);
  if (request.min_nodes > 1) text += fmt::format(" on each of {} nodes", request.min_nodes);
  if (!request.gpu_type.empty()) text += fmt::format(", GPU type \"{}\"", request.gpu_type);
  if (const auto limit = request.Minutes()) {
    text += *limit == kUnlimitedMinutes ? ", unlimited time" : fmt::format(", {} minutes", *limit);
  }
  for (const auto& [name, value] : TextSettingsOf(request)) {
    if (!value.empty()) text += fmt::format(", {} \"{}\"", name, value);
  }
  return text;
}

std::string DescribeEach(const std::vector<JobRequest>& requests, auto describe) {
  std::vector<std::string> texts;
  std::ranges::transform(requests, std::back_inserter(texts), describe);
  return fmt::format("{}", fmt::join(texts, "; and for "));
}

std::string WithUnavailable(std::string message, const std::string& unavailable) {
  if (unavailable.empty()) return message;
  return fmt::format("{}{} {}", message, message.ends_with('.') ? "" : ";", unavailable);
}

}  // namespace

Reason SlurmOutage(const std::string& problem) {
  return {Cause::kSlurmOutage,
          fmt::format("Slurm does not answer: {}. The pod is scheduled when it does; check "
                      "slurmctld and its authentication",
                      problem),
          "outage"};
}

Reason NamespaceUnseen(const std::string& ns) {
  return {Cause::kKubernetesUnread,
          fmt::format("Berth has not seen namespace {}, which says whom its pods may be. Check "
                      "that Berth may list and watch namespaces",
                      ns)};
}

Reason OwnerUnread(const ApiError& error) {
  return {Cause::kKubernetesUnread,
          "Berth could not read the pod's owner, and will try again: " + error.message, "owner"};
}

Reason ParentNotRunning(JobId id, const std::optional<Job>& parent) {
  const char* what = !parent           ? "Slurm does not know"
                     : parent->Ended() ? "has finished"
                                       : "is not running";
  return {
      Cause::kParentNotRunning,
      fmt::format("{} names job {}, which {}. Name a running job, as $SLURM_JOB_ID does inside one",
                  names::kParentJob, id.value, what)};
}

Reason EarlierJobIsEnding(JobId job) {
  return {Cause::kRetrying,
          fmt::format("Waiting for Slurm job {} to end, which it does once its pods have stopped",
                      job.value)};
}

Reason OrphanIsInTheWay(JobId job) {
  return {Cause::kRetrying, fmt::format("Waiting for Berth to end Slurm job {}, which an earlier "
                                        "submission left and which the pod cannot use",
                                        job.value)};
}

Reason Throttled(std::uint32_t user) {
  return {Cause::kThrottled,
          fmt::format("Slurm has throttled user-id {} (rl_enable), whose pods are submitted in "
                      "turn as its rate limit allows. Other users' pods are not held up",
                      user)};
}

Reason NoNodeFits(const Feasibility& feasible, const std::string& unavailable) {
  // New counts, and drains elsewhere, are details.
  std::string topic = feasible.summary;
  std::erase_if(topic, [](unsigned char c) { return std::isdigit(c) != 0; });
  return {.cause = Cause::kNoNodeFits,
          .message = WithUnavailable(feasible.summary, unavailable),
          .topic = std::move(topic),
          .new_node_helps = feasible.new_node_helps,
          .waiting_helps = feasible.waiting_helps,
          .brief = "Too few nodes are available for the gang"};
}

Reason Rejected(const std::vector<JobRequest>& requests, const SlurmError& refusal,
                const SlurmSettings& settings, const std::string& exclusions,
                const std::string& unavailable) {
  using enum Hindrance::Kind;
  const JobRequest& request = requests.front();
  const Hindrance& hindrance = refusal.hindrance;
  std::string topic =
      fmt::format("Slurm rejected the placeholder job: {}. It asked for user-id {}, {}. {}",
                  refusal.message, request.user_id, DescribeEach(requests, DescribeRequest),
                  hindrance.passes ? "Berth submits it again when other jobs have ended"
                                   : "Check these against sinfo and sacctmgr; Berth tries again "
                                     "when the pod is edited, and from time to time");
  if (settings.takes_users_from_callers && request.user_id != 0 &&
      hindrance.Is(kInvalidUserOrAccount)) {
    topic += ". If they are right, check that the chart's value slurm.users gives Berth this user";
  } else if (hindrance.Is(kAccessDenied)) {
    topic += ". If they are right, check that the partition's AllocNodes has Berth's host";
  }
  return {.cause = Cause::kSubmissionRejected,
          .message =
              WithUnavailable(exclusions.empty() ? topic : topic + ". " + exclusions, unavailable),
          .topic = topic,
          .new_node_helps = hindrance.Is(kNoSuchNodes) && request.required_nodes.empty(),
          .waiting_helps = hindrance.passes,
          .brief = topic};
}

Reason EditRefused(JobId job, const std::string& words) {
  return {
      Cause::kSubmissionRejected,
      fmt::format("Slurm refused to make the pod's edit to job {}: {}. Correct the edit, or undo "
                  "it, before the job's turn comes, and it keeps its place",
                  job.value, words)};
}

std::string EditCostsJob(JobId job, const std::string& why) {
  return fmt::format(
      "after the edit the pod needs a new Slurm job, and loses the place of job {}: {}", job.value,
      why);
}

std::string CutForReservation(Time reserved_from) {
  return fmt::format(
      "the pod names no time limit, and its nodes are reserved from {}, so its Slurm job ends "
      "shortly before that",
      FormatTime(reserved_from));
}

Reason Unanswered(const SlurmError& error) {
  return {Cause::kSubmissionUnanswered,
          fmt::format("Slurm did not answer the submission: {}. Berth tries again once it knows "
                      "that no job was made",
                      error.message),
          "outage"};
}

Reason Observed(const std::vector<JobRequest>& requests, Time start,
                const std::vector<std::string>& nodes) {
  const auto amounts = [](const JobRequest& it) {
    return fmt::format("{} on each of {} nodes", Describe({it.cpus, it.memory_mib, it.gpus}),
                       it.min_nodes);
  };
  return {
      Cause::kObserved,
      fmt::format("Berth would submit job {} as uid {}, for {}; Slurm would start it at {} on {}",
                  requests.front().name, requests.front().user_id, DescribeEach(requests, amounts),
                  FormatTime(start), fmt::join(nodes, ","))};
}

Reason Queued(const Job& job, const QueueFacts& facts) {
  const std::string why = job.reason.empty() ? "None" : job.reason;
  std::string message =
      fmt::format("Slurm job {} is pending ({}) in partition {}", job.id.value, why, job.partition);
  const bool waiting_helps = !facts.crowded_out_by && job.hindrance.passes;
  std::optional<Time> start = job.start;
  if (!waiting_helps || start > facts.now + kFarthestEstimate) start.reset();
  if (start) message += "; expected start " + FormatTime(*start);
  if (facts.crowded_out_by) {
    message += fmt::format(
        "; its parent, job {}, leaves no room for it, and the pod is deleted when that ends. "
        "Set {}: anywhere, or submit the parent with --exclusive=user, not --exclusive, and leave "
        "CPUs and memory free",
        facts.crowded_out_by->value, names::kParentPlacement);
  }
  if (!job.remark.empty()) message += "; Slurm says: " + job.remark;
  if (!facts.exclusions.empty()) message += "; " + facts.exclusions;
  // Slurm's passes take turns to give a long queue its reasons for nodes that are busy.
  const bool in_turn = job.hindrance.WaitsForNodes();
  const bool lacks_nodes = in_turn || job.hindrance.Is(Hindrance::Kind::kNodesDown);
  return {.cause = Cause::kQueued,
          .message = WithUnavailable(std::move(message), facts.unavailable),
          .topic = fmt::format("{} {}", job.id.value,
                               facts.crowded_out_by ? "crowded out"
                               : in_turn            ? "in turn"
                                                    : why),
          .slurm_reason = why,
          .partition = job.partition,
          .expected_start = start,
          .new_node_helps = lacks_nodes && !facts.is_confined,
          .user = job.user_id,
          .account = job.account,
          .lacks_time_limit = !job.has_time_limit,
          .waiting_helps = waiting_helps};
}

Reason Starting(const Job& job, const std::string& why) {
  return {.cause = Cause::kStarting,
          .message = fmt::format("Slurm job {} is starting on {}: {}", job.id.value,
                                 fmt::join(job.nodes, ","), why),
          .partition = job.partition,
          .nodes = job.nodes,
          .user = job.user_id,
          .account = job.account};
}

Reason GivenBack(JobId job, const std::string& why) {
  return {Cause::kRetrying,
          fmt::format("Berth gave Slurm job {} back, and will try again: {}", job.value, why),
          "given back: " + why};
}

Reason EndedBeforeBinding(const Reason& end) {
  if (end.cause == Cause::kJobUnmarked)
    return {Cause::kUnfitGrant, end.message + ". Berth tries again when the pod is edited"};
  return {Cause::kRetrying,
          end.message + ". The pod was not bound yet, so Berth will submit it again"};
}

Reason WrongOwner(const Job& job, std::uint32_t user) {
  return {Cause::kUnfitGrant, fmt::format("Slurm gave the placeholder to uid {}, not to uid {}. "
                                          "Check job_submit plugins and AuthInfo",
                                          job.user_id, user)};
}

Reason GrantTooSmall(const Job& job, const Pod& pod, const NodeGrant& needs, std::size_t nodes) {
  return {Cause::kUnfitGrant,
          fmt::format("Slurm granted {} on each of {} nodes, but pod {} needs {} on one of {}. "
                      "Check job_submit plugins, and edits of the job",
                      Describe(job.per_node), job.nodes.size(), pod.name, Describe(needs), nodes)};
}

Reason GrantUnheld(const std::string& why) {
  return {Cause::kUnfitGrant, "Slurm made a job that is not safe for a pod: its " + why};
}

Reason GrantForbidden(const std::string& why) {
  return {Cause::kUnfitGrant,
          fmt::format("Slurm made a job that the pod may not use: {}. Name an allowed value on the "
                      "pod, and check job_submit plugins and edits of the job",
                      why)};
}

Reason UnseenPodMayRun(JobId job, const std::string& slurm_node, std::optional<Time> until) {
  return {Cause::kSeatTaken,
          fmt::format("Waiting until {}: a member that was force-deleted while Berth was away "
                      "could run in Slurm job {} until then",
                      until ? FormatTime(*until) : "the kubelet of " + slurm_node + " is back",
                      job.value)};
}

Reason BindingFailed(const std::string& node, const ApiError& error) {
  const bool refused = error.kind == ApiError::Kind::kRefused;
  return {refused ? Cause::kBindingRefused : Cause::kBindingFailed,
          fmt::format("Binding to node {} {}, and will be tried again: {}", node,
                      refused ? "was refused" : "failed", error.message)};
}

Reason BindingInDoubt(JobId job) {
  return {Cause::kBindingInDoubt,
          fmt::format("Slurm job {} is starting: checking whether the pod is already bound",
                      job.value)};
}

Reason InBrief(Reason reason, const Pod& told_in_full) {
  reason.topic = reason.brief;
  reason.message =
      fmt::format("{}. For the present counts, describe pod {}", reason.brief, told_in_full.name);
  return reason;
}

std::string DescribeClosure(const Closure& closure, const std::string& slurm_node) {
  switch (closure.kind) {
    case Closure::Kind::kReserved:
      return fmt::format("node {} is kept for reservation {}", slurm_node, closure.name);
    case Closure::Kind::kLeftPartition:
      return fmt::format("node {} has left partition {}", slurm_node, closure.name);
    case Closure::Kind::kPartitionDown:
      return fmt::format("partition {} is not up", closure.name);
    default:
      return fmt::format("node {} is drained or down in Slurm", slurm_node);
  }
}

}  // namespace berth::core::explain
