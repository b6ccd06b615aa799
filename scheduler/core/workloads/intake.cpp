// A workload's way from waiting pods to a job in Slurm's queue.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "scheduler/core/workloads/settings.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// An ending that takes less needs no explaining.
constexpr Seconds kQuietEnding{5};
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

// A gang's key outlives its pods, so its job may have been made for quite different ones.
bool CanServe(const Allocation& orphan, const Order& order) {
  const Job& job = orphan.Record();
  const JobMark& mark = orphan.Mark();
  const JobRequest& request = order.request;
  const bool running = job.state == JobState::kRunning;
  if (orphan.IsOver() || (!running && job.state != JobState::kPending)) return false;
  if (WasWithdrawn(job)) return false;
  // Anybody can forge a mark, but not the owner.
  if (job.user_id != request.user_id || mark.key != order.mark.key) return false;
  if (mark.parent != order.mark.parent || mark.grace_period < order.mark.grace_period) return false;
  if (!mark.terms.empty() && mark.terms != order.mark.terms) return false;
  const std::size_t nodes = running ? job.nodes.size() : job.node_count;
  const bool gang = KindOf(mark.key) == WorkloadKind::kGang;
  return nodes >= request.min_nodes && nodes <= request.max_nodes &&
         Covers(job.per_node, gang ? NeedsOf(request) : NeedsOf(*order.pods.front()));
}

}  // namespace

void Workload::AdvanceIntake() {
  if (std::ranges::none_of(pods_, [](const auto& entry) { return entry.second.Waits(); })) return;
  const bool unsure = std::ranges::any_of(pods_, [](const auto& entry) {
    return entry.second.Is(PodState::kBinding, PodState::kInDoubt);
  });
  for (const Allocation* allocation : around_.allocations.Of(key_)) {
    using enum AllocationState;
    if (allocation->IsLive()) return;
    // One that Berth is ending must have ended before its successor is made.
    if (allocation->Is(kRevoked, kEnding) && !allocation->IsOver()) {
      if (reason_ || context_.WaitUntil(key_, allocation->InStateSince() + kQuietEnding)) return;
      reason_ = {Cause::kRetrying,
                 fmt::format("Waiting for Slurm job {} to end, which it does once its pods have "
                             "stopped",
                             allocation->JobNumber().value)};
      return;
    }
    if (allocation->Is(kUnclaimed) && allocation->Id() > newest_orphan_) {
      newest_orphan_ = allocation->Id();
      backoff_.Interrupt();
    }
  }
  if (unsure) return;
  if (!around_.slurm.Problem().empty()) {
    reason_ = OutageReason();
    return;
  }
  if (commons_.line.Contains(key_)) return SayIfThrottled();
  if (context_.WaitUntil(key_, backoff_.Until())) return;
  auto order = Propose();
  if (!order || Adopt(*order) || AwaitEarlierJobs(*order)) return;
  if (AwaitPause(*order) || RefuseUnknownUser(*order)) return;
  if (commons_.line.HasRoomFor(order->request.user_id)) return Submit(std::move(*order));
  commons_.line.Join(key_, order->request.user_id);
  SayIfThrottled();
}

void Workload::SayIfThrottled() {
  const auto user = commons_.line.ThrottledUserOf(key_);
  // A pod that Slurm has refused keeps those words while it waits to be tested again.
  if (!user || (reason_ && reason_->cause == Cause::kSubmissionRejected)) return;
  reason_ = {Cause::kThrottled,
             fmt::format("Slurm has throttled user-id {} (rl_enable), whose pods are submitted in "
                         "turn as its rate limit allows. Other users' pods are not held up",
                         *user)};
}

bool Workload::AwaitPause(const Order& order) {
  auto pause = commons_.pauses.PauseFor(*order.pods.front());
  if (!pause) return false;
  reason_ = std::move(pause->reason);
  return context_.WaitUntil(key_, pause->until);
}

bool Workload::RefuseUnknownUser(const Order& order) {
  const std::uint32_t uid = order.request.user_id;
  if (!commons_.unknown_users.Contains(uid)) return false;
  const auto* ids = commons_.names.Look(key_, {std::to_string(uid)}, reads_since_);
  if (ids == nullptr) return true;
  auto refusal = commons_.unknown_users.Judge(uid, ids->has_value(), *around_.slurm.Settings());
  if (refusal) Postpone(*refusal);
  return refusal.has_value();
}

// Takes over a job that an earlier Berth, or a call that got no answer, made for this workload.
bool Workload::Adopt(Order& order) {
  const std::vector<Allocation*> allocations = around_.allocations.Of(key_);
  const auto orphan = std::ranges::find_if(allocations, [&](const Allocation* candidate) {
    return candidate->Is(AllocationState::kUnclaimed) && CanServe(*candidate, order);
  });
  if (orphan == allocations.end()) return false;
  (*orphan)->Adopt(std::move(order));
  ordered_ = (*orphan)->Id();
  for (Allocation* allocation : allocations) {
    if (allocation->Is(AllocationState::kUnanswered)) allocation->Forget();
  }
  return true;
}

bool Workload::AwaitEarlierJobs(const Order& order) {
  for (const Allocation* earlier : around_.allocations.Of(key_)) {
    if (earlier->Is(AllocationState::kUnanswered)) return true;
    // A stranger's job with a forged mark must not hold the pods up.
    const bool in_the_way = earlier->Is(AllocationState::kUnclaimed) && !earlier->IsOver() &&
                            earlier->Record().user_id == order.request.user_id;
    if (!in_the_way || !sweep_.WillEnd(*earlier)) continue;
    reason_ = {Cause::kRetrying,
               fmt::format("Waiting for Berth to end Slurm job {}, which an earlier submission "
                           "left and which the pod cannot use",
                           earlier->JobNumber().value)};
    return true;
  }
  return false;
}

Feasibility Workload::Evaluate(const std::vector<PodPtr>& pods, const Order& order,
                               const JobRequest& request, bool heed_unsettled) const {
  return context_.placement.Evaluate(pods, request, order.within, heed_unsettled,
                                     /*slurm_waits=*/misfits_ < kMisfitsThatShowARule);
}

void Workload::Submit(Order order) {
  const std::uint32_t user = order.request.user_id;
  Feasibility feasible = Evaluate(order.pods, order, order.request, /*heed_unsettled=*/true);
  if (feasible.verdict == Feasibility::Verdict::kContended) {
    return commons_.line.JoinContended(key_, user);
  }
  if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
    reason_ = {.cause = Cause::kNoNodeFits,
               .message = WithUnavailableNodes(std::move(feasible.summary), order.request),
               .new_node_helps = feasible.new_node_helps};
    return context_.agenda.TouchWhenPlacementChanges(key_);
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
  const auto is_said = [&](const char* sign) {
    return slurms_words.find(sign) != std::string::npos;
  };
  if (!request.implied_minutes ||
      std::ranges::none_of(std::array{"MaxWall", "PartitionTimeLimit", "Requested time limit"},
                           is_said)) {
    return false;
  }
  implied_limit_refused_ = true;
  context_.agenda.Touch(key_);
  return true;
}

void Workload::Reject(const JobRequest& request, const std::string& words,
                      const std::string& summary) {
  if (DropImpliedLimit(request, words)) return;
  std::string topic = fmt::format(
      "Slurm rejected the placeholder job: {}. It asked for {}. Check these against sinfo and "
      "sacctmgr; Berth tries again when the pod is edited, and from time to time",
      words, DescribeRequest(request));
  if (around_.slurm.Settings()->takes_users_from_callers && request.user_id != 0 &&
      (words.starts_with("Invalid account") || words.starts_with("Invalid user"))) {
    topic += ". If they are right, check that the chart's value slurm.users gives Berth this user";
  }
  Postpone(
      {.cause = Cause::kSubmissionRejected,
       .message = WithUnavailableNodes(summary.empty() ? topic : topic + ". " + summary, request),
       .topic = topic,
       .new_node_helps =
           words.starts_with("Requested node configuration") && request.required_nodes.empty()});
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

}  // namespace berth::core
