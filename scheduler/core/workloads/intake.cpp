// A workload's way from waiting pods to a job that Slurm has started.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scheduler/core/workloads/settings.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// A new job has no reason until Slurm's next pass, which is when most batch jobs start.
constexpr Seconds kUnexplainedWait{5};

// Slurm's errors name a field, but not its value.
std::string DescribeRequest(const JobRequest& request) {
  std::string text =
      fmt::format("user-id {}, {} CPUs, {} MiB", request.user_id, request.cpus, request.memory_mib);
  if (request.gpus > 0) text += fmt::format(", {} GPUs", request.gpus);
  if (request.min_nodes > 1) text += fmt::format(" on each of {} nodes", request.min_nodes);
  if (!request.gpu_type.empty()) text += fmt::format(", GPU type \"{}\"", request.gpu_type);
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
  bool submitting = false;
  for (const Allocation* allocation : around_.allocations.Of(key_)) {
    using enum AllocationState;
    submitting = submitting || allocation->Is(kSubmitting);
    if (allocation->IsLive()) return;
    // One that Berth is ending must have ended before its successor is made.
    if (allocation->Is(kRevoked, kEnding) && !allocation->IsOver()) {
      if (reason_ || context_.WaitUntil(key_, allocation->InStateSince() + kUnexplainedWait))
        return;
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
  if (submitting || line_.Contains(key_) || context_.WaitUntil(key_, backoff_.Until())) return;
  if (!line_.HasRoom()) return line_.Join(key_);
  auto order = Propose();
  if (order && !Adopt(*order) && !AwaitEarlierJobs(*order)) Submit(std::move(*order));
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

void Workload::Submit(Order order) {
  Feasibility feasible = context_.placement.Evaluate(order.pods, order.request, order.within,
                                                     /*heed_unsettled=*/true);
  if (feasible.verdict == Feasibility::Verdict::kContended) return line_.JoinContended(key_);
  if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
    reason_ = {Cause::kNoNodeFits,
               WithUnavailableNodes(std::move(feasible.summary), order.request)};
    return context_.agenda.TouchWhenPlacementChanges(key_);
  }
  ordered_ = around_.allocations.Submit(std::move(order), std::move(feasible)).Id();
}

void Workload::HandleFailure(const Allocation& submitted, const SlurmError& error) {
  if (error.kind == SlurmError::Kind::kNoAnswer) {
    return Postpone({Cause::kSubmissionUnanswered,
                     fmt::format("Slurm did not answer the submission: {}. Berth tries again once "
                                 "it knows that no job was made",
                                 error.message),
                     "outage"});
  }
  const JobRequest& request = submitted.Ordered()->request;
  const std::string topic = fmt::format(
      "Slurm rejected the placeholder job: {}. It asked for {}. Check these against sinfo and "
      "sacctmgr; Berth tries again when the pod is edited, and from time to time",
      error.message, DescribeRequest(request));
  const std::string& excluded = submitted.exclusions.Summary();
  Postpone({Cause::kSubmissionRejected,
            WithUnavailableNodes(excluded.empty() ? topic : topic + ". " + excluded, request),
            topic});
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

void Workload::AdvanceQueued(Allocation& allocation) {
  const Job& job = allocation.Record();
  const Order& order = *allocation.Ordered();
  around_.slurm.ListJobsWithin(kEagerPoll);
  if (!IsWhole(allocation) || allocation.IsBeingRead()) return;
  if (job.reason.empty() &&
      context_.WaitUntil(key_, allocation.InStateSince() + kUnexplainedWait)) {
    return;
  }
  Exclusions& exclusions = allocation.exclusions;
  exclusions.Settle();
  context_.agenda.TouchWhenPlacementChanges(key_);
  if (exclusions.TryPrepareUpdate(key_)) {
    std::vector<PodPtr> pods;
    for (const PodPtr& ordered : order.pods) pods.push_back(pods_.at(ordered->uid).Object());
    Feasibility feasible =
        context_.placement.Evaluate(pods, order.request, order.within, /*heed_unsettled=*/false);
    if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
      return allocation.Withdraw("no node can take the pod now");
    }
    exclusions.Update(allocation.Id(), allocation.Identity(), std::move(feasible));
  }

  const std::string why = job.reason.empty() ? "None" : job.reason;
  std::string message =
      fmt::format("Slurm job {} is pending ({}) in partition {}", job.id.value, why, job.partition);
  if (job.start) message += "; expected start " + FormatTime(*job.start);
  if (!exclusions.Summary().empty()) message += "; " + exclusions.Summary();
  // Slurm's passes take turns to give a long queue these two reasons.
  const bool in_turn = why == "Priority" || why == "Resources";
  reason_ = {.cause = Cause::kQueued,
             .message = WithUnavailableNodes(std::move(message), order.request),
             .topic = fmt::format("{} {}", job.id.value, in_turn ? "in turn" : why),
             .slurm_reason = why,
             .partition = job.partition,
             .expected_start = job.start};
}

std::string Workload::WithUnavailableNodes(std::string message, const JobRequest& request) const {
  const std::string unavailable = context_.placement.DescribeUnavailable(request);
  if (unavailable.empty()) return message;
  return fmt::format("{}{} {}", message, message.ends_with('.') ? "" : ";", unavailable);
}

}  // namespace berth::core
