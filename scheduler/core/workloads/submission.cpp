// A workload's call to Slurm, and what it makes of a refusal.

#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/policy/text.h"
#include "bridge/protocol/pending.h"
#include "scheduler/core/workloads/settings.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// One may be bad luck.
constexpr int kMisfitsThatShowARule = 2;

// Slurm's errors name a field, but not its value.
std::string DescribeRequest(const JobRequest& request) {
  std::string text =
      fmt::format("user-id {}, {} CPUs, {} MiB", request.user_id, request.cpus, request.memory_mib);
  if (request.gpus > 0) text += fmt::format(", {} GPUs", request.gpus);
  if (request.min_nodes > 1) text += fmt::format(" on each of {} nodes", request.min_nodes);
  if (!request.gpu_type.empty()) text += fmt::format(", GPU type \"{}\"", request.gpu_type);
  if (const auto limit =
          request.time_limit_minutes ? request.time_limit_minutes : request.implied_minutes) {
    text += *limit == kUnlimitedMinutes ? ", unlimited time" : fmt::format(", {} minutes", *limit);
  }
  for (const auto& [name, value] : TextSettingsOf(request)) {
    if (!value.empty()) text += fmt::format(", {} \"{}\"", name, value);
  }
  return text;
}

}  // namespace

bool SpeaksOfTimeLimit(const std::string& words) {
  return text::Mentions(words, {"MaxWall", "PartitionTimeLimit", "Requested time limit"});
}

Feasibility Workload::Evaluate(std::vector<PodPtr> pods, const Order& order,
                               const JobRequest& request, bool heed_unsettled) const {
  if (order.crowd) pods.push_back(order.crowd);
  return context_.placement.Evaluate(pods, request, order.within, heed_unsettled,
                                     /*slurm_waits=*/misfits_ < kMisfitsThatShowARule);
}

void Workload::Submit(Order order) {
  const std::uint32_t user = order.request.user_id;
  order.request.external =
      context_.placement.NeedsExternalJob(order.pods, order.request, order.within);
  Feasibility feasible = Evaluate(order.pods, order, order.request, /*heed_unsettled=*/true);
  if (feasible.verdict == Feasibility::Verdict::kContended) {
    return commons_.line.JoinContended(key_, user);
  }
  if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
    reason_ =
        AboutRequest({.cause = Cause::kNoNodeFits,
                      .message = WithUnavailableNodes(std::move(feasible.summary), order.request),
                      .new_node_helps = feasible.new_node_helps},
                     order.request);
    return context_.agenda.TouchWhenPlacementChanges(key_);
  }

  if (const Booking* booking = FoundersBooking()) {
    commons_.pieces.Enlarge(order, *booking->line, feasible.excluded);
  }
  Submission submission = around_.allocations.SubmissionFor(order, feasible);
  const Likeness likeness = LikenessOf(order.request, submission.excluded);
  const Rejections::Advice advice = commons_.rejections.Advise(likeness);
  if (advice == Rejections::Advice::kWait) {
    return Reject(order.request, commons_.rejections.WordsFor(likeness), feasible.summary);
  }
  commons_.line.BeginCall(key_, likeness);
  if (advice == Rejections::Advice::kTest)
    return context_.Ask(RetestJob{key_, std::move(submission)});
  submitted_at_ = context_.Now();
  ordered_ =
      around_.allocations.Submit(std::move(order), std::move(feasible), std::move(submission)).Id();
}

// Limits of a QOS or an account cannot be read ahead, so Slurm's word on them is awaited.
bool Workload::DropImpliedLimit(const JobRequest& request, const std::string& slurms_words) {
  if (!request.implied_minutes || !SpeaksOfTimeLimit(slurms_words)) return false;
  implied_limit_refused_ = true;
  context_.agenda.Touch(key_);
  return true;
}

void Workload::Reject(const JobRequest& request, const std::string& words,
                      const std::string& summary) {
  if (AskForLess(request, words) || DropImpliedLimit(request, words)) return;
  const bool passes = IsPassingRefusal(words);
  std::string topic = fmt::format(
      "Slurm rejected the placeholder job: {}. It asked for {}. {}", words,
      DescribeRequest(request),
      passes ? "Berth submits it again when other jobs have ended"
             : "Check these against sinfo and sacctmgr; Berth tries again when the pod is edited, "
               "and from time to time");
  if (around_.slurm.Settings()->takes_users_from_callers && request.user_id != 0 &&
      (words.starts_with("Invalid account") || words.starts_with("Invalid user"))) {
    topic += ". If they are right, check that the chart's value slurm.users gives Berth this user";
  }
  Postpone(AboutRequest(
      {.cause = Cause::kSubmissionRejected,
       .message = WithUnavailableNodes(summary.empty() ? topic : topic + ". " + summary, request),
       .topic = topic,
       .new_node_helps =
           words.starts_with("Requested node configuration") && request.required_nodes.empty(),
       .waiting_helps = passes},
      request));
}

void Workload::HandleFailure(const Allocation& submitted, const SlurmError& error) {
  if (error.kind == SlurmError::Kind::kNoAnswer) {
    return Postpone({Cause::kSubmissionUnanswered,
                     fmt::format("Slurm did not answer the submission: {}. Berth tries again once "
                                 "it knows that no job was made",
                                 error.message),
                     "outage"});
  }
  submitted_at_.reset();
  Reject(submitted.Ordered()->request, error.message, submitted.exclusions.Summary());
}

void Workload::HandleEstimate(const Allocation& tested, const Job& estimate) {
  const JobRequest& request = tested.Ordered()->request;
  Halt({Cause::kObserved,
        fmt::format("Berth would submit job {} as uid {}, for {} on each of {} nodes; Slurm would "
                    "start it at {} on {}",
                    request.name, request.user_id, Describe(NeedsOf(request)), request.min_nodes,
                    FormatTime(estimate.start.value_or(context_.Now())),
                    fmt::join(estimate.nodes, ","))});
}

std::string Workload::WithUnavailableNodes(std::string message, const JobRequest& request) const {
  const std::string unavailable = context_.placement.DescribeUnavailable(request);
  if (unavailable.empty()) return message;
  return fmt::format("{}{} {}", message, message.ends_with('.') ? "" : ";", unavailable);
}

// The partition becomes a label of metrics, so a name that Slurm does not have is left out.
Reason Workload::AboutRequest(Reason reason, const JobRequest& request) const {
  const auto exists = [&](const std::string& name) {
    return std::ranges::count(around_.slurm.Settings()->partitions, name, &SlurmPartition::name) >
           0;
  };
  reason.user = request.user_id;
  if (request.partition.empty()) {
    reason.partition = around_.slurm.CertainDefaultPartition();
  } else if (std::ranges::all_of(text::Split(request.partition), exists)) {
    reason.partition = request.partition;
  }
  return reason;
}

}  // namespace berth::core
