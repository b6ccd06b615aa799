#include "scheduler/core/pods/stopper.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/explain/endings.h"
#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {
namespace {

// A kubelet reports on a pod that somebody has given a final phase, so only a missing report has to
// be outwaited. That takes longer than Kubernetes needs to notice a kubelet that has died.
constexpr Seconds kReportTime{120};

}  // namespace

void Stopper::ObserveFinalPhase() {
  if (pod_.Object()->Stopped()) return pod_.Leave();
  if (!unreported_) unreported_ = {context_.Now(), pod_.Object()->grace_period + kReportTime};
  if (!pod_.Is(PodState::kStopping)) pod_.Enter(PodState::kStopping);
}

void Stopper::ObserveRevival(const Allocation& allocation) {
  unreported_.reset();
  // A deletion that was under way may have been given up, so it starts anew.
  evict_ = Call();
  if (pod_.Is(PodState::kStopping)) pod_.Enter(PodState::kBound);
  const JobId job = allocation.JobNumber();
  if (pod_.IsOverdue()) Evict(explain::RunsAgainUnheld(job), job);
}

void Stopper::ObserveDeletion(bool seen_unbound) {
  if (!seen_unbound) context_.late_bindings.LoseSightOf(pod_.Uid(), context_.Now());
  Allocation* allocation = pod_.Seated();
  if (seen_unbound || !allocation || !allocation->seats.Find(pod_.Uid())->MayRun())
    return pod_.Leave();
  // The kubelet reports a final phase before it lets a pod go. Somebody did not wait for it.
  unreported_ = {context_.Now(), pod_.Object()->grace_period + kForceDeleteMargin};
  allocation->MarkUsed();
  allocation->Log("pod deleted before it was seen to stop; keeping its placeholder",
                  {{"pod", pod_.Object()->FullName()},
                   {"until", FormatTime(unreported_->since + unreported_->wait)}});
  if (!pod_.Is(PodState::kStopping)) pod_.Enter(PodState::kStopping);
}

void Stopper::Evict(Reason reason, JobId job) {
  if (eviction_) return;
  eviction_ = std::make_unique<Eviction>(Eviction{std::move(reason), job});
  pod_.Unprepare();
  context_.agenda.Touch(pod_.Key());
}

// In a job that outlives its pods, Berth enforces each one's limit in Slurm's place.
void Stopper::AdvanceTimeLimit(const Allocation& allocation) {
  if (!pod_.Is(PodState::kBound) || pod_.Object()->deletion_deadline) return;
  const Time since = pod_.share->since;
  const Time until = *pod_.share->until;
  const JobId job = allocation.JobNumber();
  if (!context_.WaitUntil(pod_.Key(), until))
    return Evict(explain::SeatTimedOut(job, until - since), job);
  // A warning that came with the Binding would tell nothing new.
  const Time due = until - context_.config.scheduler.time_limit_warning;
  if (warned_of_limit_ || due <= since || context_.WaitUntil(pod_.Key(), due)) return;
  warned_of_limit_ = true;
  context_.Ask(explain::WarningOfSeatsLimit(pod_.Object(), until));
}

void Stopper::AdvanceEarlyStop(Allocation& allocation) {
  const auto due = deps_.allocations.deadlines.EarlyStopOf(allocation, *pod_.Object());
  if (!due || !pod_.Is(PodState::kBound) || context_.WaitUntil(pod_.Key(), *due)) return;
  allocation.Retire();
  if (!pod_.Object()->deletion_deadline)
    Evict(explain::EarlyStop(allocation.Record()), allocation.JobNumber());
}

void Stopper::EvictIfUncovered(const Allocation& allocation) {
  const Pod& pod = *pod_.Object();
  const JobId job = allocation.JobNumber();
  const std::string& ns = allocation.Mark().ns;
  // Berth may have ended the job because this pod, which somebody else deleted, would not stop.
  const bool ended_for_it = pod.deletion_deadline && !allocation.Is(AllocationState::kRevoked);
  if (allocation.Revocation() && !ended_for_it) {
    Evict(*allocation.Revocation(), job);
  } else if (allocation.seats.Find(pod.uid)->is_surplus && !pod.deletion_deadline) {
    Evict(explain::SeatIsSurplus(job), job);
  } else if (!ns.empty() && ns != pod.ns) {
    Evict(explain::JobOfAnotherNamespace(job), job);
  }
}

void Stopper::AdvanceEviction(const Allocation* allocation) {
  if (eviction_ && pod_.Is(PodState::kWaiting, PodState::kBound)) pod_.Enter(PodState::kEvicting);
  if (!pod_.Is(PodState::kEvicting) || !context_.TryBegin(pod_.Key(), evict_)) return;
  const PodPtr& pod = pod_.Object();
  EvictPod evict{pod, eviction_->job, eviction_->reason};
  if (allocation != nullptr) {
    evict.grace_period = deps_.allocations.deadlines.ShortenedGraceOf(
        *allocation, *allocation->seats.Find(pod->uid));
  }
  if (evict.grace_period) {
    evict.reason.message += fmt::format(". Slurm leaves the pod {} s of its grace period of {}",
                                        evict.grace_period->count(), pod->grace_period.count());
  }
  context_.Ask(std::move(evict));
}

void Stopper::Handle(const PodEvicted& event) {
  if (!pod_.Is(PodState::kEvicting)) return;
  if (event.result) return pod_.Enter(PodState::kStopping);
  const ApiError& error = event.result.error();
  evict_.Fail(context_.Now(), Duration(250), Seconds(2));
  if (error.IsObjection() && evict_.RememberRefusal(error.message)) {
    context_.ReportRefusal(pod_.Object(),
                           fmt::format("delete the pod ({})", eviction_->reason.message),
                           error.message);
  }
}

std::optional<Time> Stopper::StoppedBy(const Seat* seat) const {
  if (seat == nullptr || seat->slurm_node.empty()) return unreported_->since + unreported_->wait;
  return deps_.nodes.StoppedBy(seat->slurm_node, seat->node, unreported_->since, unreported_->wait);
}

// When its node must be drained if it has not stopped by then; empty if it has every right to run.
std::optional<Time> Stopper::DrainTime(const Allocation& allocation, const Seat& seat) const {
  // Nobody can tell when it will stop, and its job should not be kept that long.
  if (unreported_ &&
      (!StoppedBy(&seat) || deps_.nodes.HasLostItsNode(seat.slurm_node, seat.node))) {
    return context_.Now();
  }
  const std::optional<Time> held = deps_.allocations.deadlines.HeldUntil(allocation, seat);
  if (unreported_ || !pod_.Object()->deletion_deadline) return held;
  // A kubelet that has not stopped it by then is dead, or as good as.
  const Time overdue = *pod_.Object()->deletion_deadline + deps_.slurm.KillWait();
  return std::min(held.value_or(overdue), overdue);
}

void Stopper::AdvanceDrain(Allocation& allocation, const Seat& seat) {
  if (!seat.state.Is(SeatState::kTaken) || seat.slurm_node.empty()) return;
  const std::optional<Time> drain_at = DrainTime(allocation, seat);
  if (!drain_at || context_.WaitUntil(pod_.Key(), *drain_at)) return;
  // The node, or the Node that bears out the pod's mark, may yet come back.
  if (!allocation.DrainFor(pod_.Uid()))
    return context_.agenda.TouchWhenPlacementChanges(pod_.Key());
  context_.Ask(
      explain::WarningOfDrain(pod_.Object(), allocation.JobNumber(), seat.slurm_node, seat.node));
}

void Stopper::Advance() {
  Allocation* allocation = pod_.Seated();
  const Seat* seat = allocation ? allocation->seats.Find(pod_.Uid()) : nullptr;
  if (unreported_) {
    // A Node's readiness and a machine's boot time come with no event for this pod.
    const Time next_look = context_.Now() + Seconds(1);
    if (!context_.WaitUntil(pod_.Key(), std::min(StoppedBy(seat).value_or(next_look), next_look))) {
      if (allocation) allocation->RecordOutcome(*pod_.Object());
      return pod_.Leave();
    }
  }
  if (allocation != nullptr) {
    if (pod_.share && pod_.share->until) AdvanceTimeLimit(*allocation);
    AdvanceEarlyStop(*allocation);
    if (pod_.Is(PodState::kBound)) EvictIfUncovered(*allocation);
  }
  AdvanceEviction(allocation);
  if (seat != nullptr) AdvanceDrain(*allocation, *seat);
}

}  // namespace berth::core
