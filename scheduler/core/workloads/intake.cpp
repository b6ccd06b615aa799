// A workload's way from waiting pods to its turn to submit, or to a job that it adopts.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// An ending that takes less needs no explaining.
constexpr Seconds kQuietEnding{5};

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
  if (mark.members != order.mark.members) return false;
  if (!mark.terms.empty() && mark.terms != order.mark.terms) return false;
  const std::size_t nodes = running ? job.nodes.size() : job.node_count;
  const bool gang = KindOf(mark.key) == WorkloadKind::kGang;
  return nodes >= request.min_nodes && nodes <= request.max_nodes &&
         Covers(job.per_node, gang ? NeedsOf(request) : NeedsOf(*order.pods.front()));
}

}  // namespace

void Workload::AdvanceIntake() {
  if (std::ranges::none_of(pods_, [](const auto& entry) { return entry.second.Waits(); })) return;
  if (!commons_.moves.empty() || returns_to_gang_ || (!Live() && SeekSeatForFounder())) return;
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
  if (!order) {
    // A pod that is refused must not hold up its pool's line.
    if (backoff_.Until() > context_.Now()) commons_.pool_lines.Forget(pods_.begin()->first);
    return;
  }
  if (kind_ == WorkloadKind::kPool && AwaitSeatInPool(*order)) return;
  if (Adopt(*order) || AwaitEarlierJobs(*order)) return;
  if (kind_ == WorkloadKind::kLonePod && AwaitSeatInPool(*order)) return;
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
  // The pod got this job before it asked for a pool.
  if (kind_ == WorkloadKind::kLonePod) commons_.pool_lines.Forget(order.pods.front()->uid);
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

}  // namespace berth::core
