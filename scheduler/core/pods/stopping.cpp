// One pod's way from running to known to have stopped.

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {
namespace {

// A kubelet reports on a pod that somebody has given a final phase, so only a missing report has to
// be outwaited. That takes longer than Kubernetes needs to notice a kubelet that has died.
constexpr Seconds kReportTime{120};

// Kubernetes keeps an event for an hour by default.
constexpr std::chrono::minutes kShortLife{10};

}  // namespace

void ManagedPod::ObserveStop() {
  if (pod_->Stopped()) return Leave();
  if (!unreported_) unreported_ = {context_.Now(), pod_->grace_period + kReportTime};
  if (!Is(State::kStopping)) Enter(State::kStopping);
}

// Once the pod is gone, only an event can say how it ended. An eviction has one of its own. For the
// commonest case, a short pod that succeeds, that of its Binding has to do, which spares a write.
void ManagedPod::RecordEnd(const Allocation& allocation) {
  const bool deleted = pod_->deletion_deadline || !pod_->Finished();
  const bool succeeded = !deleted && pod_->phase == PodPhase::kSucceeded;
  if (eviction_ || (succeeded && context_.Now() < pod_->created + kShortLife)) return;
  const std::string how = deleted     ? "was deleted, not by Berth"
                          : succeeded ? "succeeded"
                          : pod_->exit_code == 0
                              ? "failed"
                              : fmt::format("failed with exit code {}", pod_->exit_code);
  const JobId job = allocation.JobNumber();
  context_.Ask(RecordEvent{pod_, false, "SlurmPodEnded",
                           fmt::format("The pod ran in Slurm job {}, and {}", job.value, how), job,
                           /*is_ending=*/true});
}

void ManagedPod::ObserveDeletion(bool seen_unbound) {
  if (!seen_unbound) context_.late_bindings.LoseSightOf(pod_->uid, context_.Now());
  Allocation* allocation = Seated();
  if (seen_unbound || !allocation || !allocation->seats.Find(pod_->uid)->MayRun()) return Leave();
  // The kubelet reports a final phase before it lets a pod go. Somebody did not wait for it.
  unreported_ = {context_.Now(), pod_->grace_period + kForceDeleteMargin};
  allocation->MarkUsed();
  allocation->Log(
      "pod deleted before it was seen to stop; keeping its placeholder",
      {{"pod", pod_->FullName()}, {"until", FormatTime(unreported_->since + unreported_->wait)}});
  if (!Is(State::kStopping)) Enter(State::kStopping);
}

void ManagedPod::Evict(Reason reason, JobId job) {
  if (eviction_) return;
  eviction_ = std::make_unique<Eviction>(Eviction{std::move(reason), job});
  Unprepare();
  context_.agenda.Touch(key_);
}

void ManagedPod::AdvanceEarlyStop(Allocation& allocation) {
  const auto due = allocation.EarlyStopOf(*pod_);
  if (!due || !Is(State::kBound) || context_.WaitUntil(key_, *due)) return;
  allocation.Retire();
  if (!pod_->deletion_deadline) Evict(allocation.ReasonForEarlyStop(), allocation.JobNumber());
}

void ManagedPod::AdvanceEviction(const Allocation* allocation) {
  if (allocation != nullptr && Is(State::kBound)) {
    const JobId job = allocation->JobNumber();
    const std::string& ns = allocation->Mark().ns;
    // Berth may have ended the job because this pod, which somebody else deleted, would not stop.
    const bool ended_for_it = pod_->deletion_deadline && !allocation->Is(AllocationState::kRevoked);
    if (allocation->Revocation() && !ended_for_it) {
      Evict(*allocation->Revocation(), job);
    } else if (!ns.empty() && ns != pod_->ns) {
      Evict({Cause::kJobLost, fmt::format("Slurm job {} serves another namespace", job.value)},
            job);
    }
  }
  if (eviction_ && Is(State::kWaiting, State::kBound)) Enter(State::kEvicting);
  if (Is(State::kEvicting) && context_.TryBegin(key_, evict_)) {
    EvictPod evict{pod_, eviction_->job, eviction_->reason};
    if (allocation != nullptr) {
      evict.grace_period = allocation->ShortenedGraceOf(*allocation->seats.Find(pod_->uid));
    }
    if (evict.grace_period) {
      evict.reason.message += fmt::format(". Slurm leaves the pod {} s of its grace period of {}",
                                          evict.grace_period->count(), pod_->grace_period.count());
    }
    context_.Ask(std::move(evict));
  }
}

void ManagedPod::Handle(const PodEvicted& event) {
  if (!Is(State::kEvicting)) return;
  if (event.result) return Enter(State::kStopping);
  const ApiError& error = event.result.error();
  evict_.Fail(context_.Now(), Duration(250), Seconds(2));
  if (error.IsObjection() && evict_.RememberRefusal(error.message)) {
    context_.ReportRefusal(pod_, fmt::format("delete the pod ({})", eviction_->reason.message),
                           error.message);
  }
}

std::optional<Time> ManagedPod::StoppedBy(const Seat* seat) const {
  if (seat == nullptr || seat->slurm_node.empty()) return unreported_->since + unreported_->wait;
  return around_.nodes.StoppedBy(seat->slurm_node, seat->node, unreported_->since,
                                 unreported_->wait);
}

// When its node must be drained if it has not stopped by then; empty if it has every right to run.
std::optional<Time> ManagedPod::DrainTime(const Allocation& allocation, const Seat& seat) const {
  // Nobody can tell when it will stop, and its job should not be kept that long.
  if (unreported_ &&
      (!StoppedBy(&seat) || around_.nodes.HasLostItsNode(seat.slurm_node, seat.node))) {
    return context_.Now();
  }
  const std::optional<Time> held = allocation.HeldUntil(seat);
  if (unreported_ || !pod_->deletion_deadline) return held;
  // A kubelet that has not stopped it by then is dead, or as good as.
  const Time overdue = *pod_->deletion_deadline + around_.slurm.KillWait();
  return std::min(held.value_or(overdue), overdue);
}

void ManagedPod::Advance() {
  Allocation* allocation = Seated();
  if (Is(State::kInDoubt) && allocation == nullptr) Enter(State::kWaiting);
  if (Is(State::kPreparing) && !allocation->IsLive()) {
    Unprepare();
    allocation = nullptr;
  }
  const Seat* seat = allocation ? allocation->seats.Find(pod_->uid) : nullptr;
  if (unreported_) {
    // A Node's readiness and a machine's boot time come with no event for this pod.
    const Time next_look = context_.Now() + Seconds(1);
    if (!context_.WaitUntil(key_, std::min(StoppedBy(seat).value_or(next_look), next_look))) {
      if (allocation) allocation->RecordOutcome(*pod_);
      return Leave();
    }
  }
  if (allocation && share_ && share_->until) AdvanceTimeLimit(*allocation);
  if (allocation) AdvanceEarlyStop(*allocation);
  AdvanceEviction(allocation);
  if (!seat || !seat->state.Is(SeatState::kTaken) || seat->slurm_node.empty()) return;
  const std::optional<Time> drain_at = DrainTime(*allocation, *seat);
  if (!drain_at || context_.WaitUntil(key_, *drain_at)) return;
  // The node, or the Node that bears out the pod's mark, may yet come back.
  if (!allocation->DrainFor(pod_->uid)) return context_.agenda.TouchWhenPlacementChanges(key_);
  context_.Warn(pod_, "SlurmNodeDrained",
                fmt::format("The pod has not stopped, and Slurm job {} cannot hold its node any "
                            "longer, so Slurm node {} is drained until the pod is gone. If this "
                            "lasts, check the kubelet on {}",
                            allocation->JobNumber().value, seat->slurm_node, seat->node));
}

bool ManagedPod::IsOverdue() const {
  const Allocation* allocation = Seated();
  return allocation && allocation->seats.Find(pod_->uid)->state.Is(SeatState::kOverdue);
}

}  // namespace berth::core
