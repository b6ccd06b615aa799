// How an allocation ends, and what holds its nodes until its pods have stopped.

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/allocations/allocation.h"

namespace berth::core {
namespace {

// Slurm kills a batch script at KillWait, so the drain must be in place before then.
constexpr Seconds kBatchDrainLead{2};

}  // namespace

Reason Allocation::ReasonFromSlurm() const {
  const bool lost = presence_ == Presence::kLost;
  const auto reason = [&](Cause cause, std::string_view what) {
    std::string detail = lost || job_.reason.empty() ? "" : " (" + job_.reason + ")";
    if (!lost && !job_.remark.empty()) detail += fmt::format(" (Slurm says: {})", job_.remark);
    return Reason{cause, fmt::format("Slurm job {} {}{}", identity_.id.value, what, detail)};
  };
  if (lost) return reason(Cause::kJobLost, "no longer exists");
  switch (job_.state) {
    case JobState::kCancelled:
      return reason(Cause::kJobCancelled, "was cancelled: CANCELLED");
    case JobState::kPreempted:
      return reason(Cause::kJobPreempted, "was preempted: PREEMPTED");
    case JobState::kTimedOut:
      return reason(Cause::kJobTimedOut, "reached its time limit: TIMEOUT");
    case JobState::kNodeFailed:
      return reason(Cause::kNodeFailed, "lost its node, or the node did not boot: NODE_FAIL");
    case JobState::kSuspended:
      return reason(Cause::kJobSuspended, "was suspended, which a pod cannot be: SUSPENDED");
    case JobState::kPending:
      return reason(Cause::kJobRequeued, "was put back in the queue: REQUEUED");
    case JobState::kFailed:
      return reason(Cause::kJobFailed, "failed: FAILED");
    default:
      return reason(Cause::kJobEnded, "ended: COMPLETED");
  }
}

void Allocation::Revoke(Reason reason) {
  revocation_ = std::move(reason);
  Enter(State::kRevoked);
  const Cause cause = revocation_->cause;
  const bool by_berth = cause == Cause::kJobWithdrawn || cause == Cause::kParentEnded ||
                        cause == Cause::kGangNotBound || cause == Cause::kReplaced ||
                        cause == Cause::kJobUnmarked;
  if (!by_berth) Log("Slurm ended placeholder", {{"reason", revocation_->message}});
}

void Allocation::Withdraw(const std::string& why) {
  Revoke({Cause::kJobWithdrawn,
          fmt::format("Berth gave Slurm job {} back: {}", identity_.id.value, why), why});
}

void Allocation::Abandon(bool end_job) {
  const bool may_have_run = seats.AnyTaken();
  seats.FreeUnseen();
  context_.agenda.Touch(Key());
  if (!end_job) return;
  Log("ending orphan", {}, LogLevel::kWarning);
  used_ = may_have_run;
  revocation_ = {Cause::kJobEnded, fmt::format("Berth ended Slurm job {}", identity_.id.value)};
  Enter(State::kEnding);
}

void Allocation::EndIdle(const std::string& why) {
  Is(State::kReady) ? BeginEnding(why) : Withdraw(why);
}

void Allocation::RecordOutcome(const Pod& pod) {
  if (IsPooled()) return;
  // A pod that is deleted often exits with an error, and has not failed for that.
  if (pod.phase != PodPhase::kFailed || pod.deletion_deadline) return;
  const Failure failure{pod.exited.value_or(context_.Now()),
                        pod.exit_code != 0 ? pod.exit_code : 1};
  if (!first_failure_ || failure.at < first_failure_->at) first_failure_ = failure;
}

Seconds Allocation::LongestHoldFor(const Seat& seat) const {
  if (!seat.pod) return KillWait();
  return std::max(KillWait(),
                  AllowanceFor(*seat.pod) + context_.config.scheduler.termination_offset);
}

// With no slurmd, Berth holds the seat by binding nothing to it. A drain at once would send the job
// that preempted this one to preempt another.
std::optional<Time> Allocation::HeldUntil(const Seat& seat) const {
  const std::optional<Time> by_slurm = HeldBySlurmUntil(seat);
  const SlurmNode* node = by_slurm && Is(State::kRevoked) ? nodes_.Find(seat.slurm_node) : nullptr;
  if (node == nullptr || !node->external || !context_.config.nodes.external) return by_slurm;
  return since_ + LongestHoldFor(seat);
}

std::optional<Time> Allocation::HeldBySlurmUntil(const Seat& seat) const {
  const Time now = context_.Now();
  if (Is(State::kUnconfirmed)) return std::nullopt;
  if (Is(State::kEnding, State::kEnded) || presence_ == Presence::kLost) return now;
  if (!Grants(seat.slurm_node, {})) return now;
  if (job_.state == JobState::kRunning) {
    if (!seat.pod || !IsDescribed()) return std::nullopt;
    const bool fits = seat.portion ? IsLive() || seats.Load().FitsIn(Portion::Of(job_.per_node))
                                   : Covers(job_.per_node, NeedsOf(*seat.pod));
    return fits ? std::nullopt : std::optional(now);
  }
  if (!job_.completing) return now;
  return std::min(*seen_ending_, job_.end.value_or(now)) + LongestHoldFor(seat) -
         (job_.kind == PlaceholderKind::kBatch ? kBatchDrainLead : Seconds(0));
}

bool Allocation::DrainFor(const PodUid& uid) {
  const Seat& seat = *seats.Find(uid);
  if (nodes_.Find(seat.slurm_node) == nullptr) return false;
  // A pod's mark is only as trustworthy as its creator, so it alone never gets a node drained.
  if (seat.hearsay && !Grants(seat.slurm_node, {}) &&
      context_.placement.NodeOf(seat.slurm_node) != seat.node) {
    return false;
  }
  LogFields fields{{"node", seat.slurm_node}};
  if (seat.pod) fields.emplace(fields.begin(), "pod", seat.pod->FullName());
  Log("pod outlasts its job's hold on the node", std::move(fields));
  seats.MakeOverdue(uid, Key(), identity_.id);
  return true;
}

bool Allocation::IsReleased() const {
  return !IsLive() && std::ranges::none_of(seats.All(), [&](const auto& entry) {
    const Seat& seat = entry.second;
    return seat.MayRun() &&
           !(seat.state.Is(SeatState::kOverdue) && nodes_.IsDrainedByBerth(seat.slurm_node));
  });
}

std::optional<Time> Allocation::UnseenStoppedBy(const Seat& seat) const {
  // A forged mark could name any grace period; a real one was under the limits of its day.
  const Seconds longest =
      std::max(slurm_.KillWait() * (Is(State::kUnclaimed) ? 10 : 1), slurm_.LongestStop());
  const Duration wait = std::min(mark_.grace_period, longest) + kForceDeleteMargin;
  const LateBindings& late = context_.late_bindings;
  const bool may_be_pooled = IsPooled() || Key().value.empty();
  const Time since = may_be_pooled ? std::max(seat.since, late.LastLoss()) : seat.since;
  const auto node = context_.placement.NodeOf(seat.slurm_node);
  // Most such pods never existed, and without a Node nothing would ever say so.
  const auto stopped_by =
      node ? nodes_.StoppedBy(seat.slurm_node, *node, since, wait) : std::optional(since + wait);
  if (!stopped_by || !may_be_pooled || !late.MayCome()) return stopped_by;
  return std::max(*stopped_by, context_.Now() + Seconds(1));
}

void Allocation::AdvanceUnseenSeats() {
  std::vector<PodUid> stopped;
  for (const auto& [uid, seat] : seats.All()) {
    if (seat.pod) continue;
    const auto stopped_by = UnseenStoppedBy(seat);
    const bool outlasts_hold = job_.completing && OutlastsKillWait(mark_.grace_period) &&
                               !context_.WaitUntil(Key(), HeldUntil(seat).value_or(Time::max()));
    if ((!stopped_by || outlasts_hold) && seat.state.Is(SeatState::kTaken)) DrainFor(uid);
    if (!context_.WaitUntil(Key(), stopped_by.value_or(context_.Now() + Seconds(1)))) {
      stopped.push_back(uid);
      seats.FreeDevicesOfUnseen(uid);
    }
  }
  // An orphan's pod may also be out of Berth's scope, which only the sweep can tell.
  if (Is(State::kUnclaimed) || stopped.empty()) return;
  for (const PodUid& uid : stopped) seats.Free(uid);
  context_.agenda.Touch(Key());
}

bool Allocation::IsNeeded() const {
  return std::ranges::any_of(seats.All(), [&](const auto& entry) {
    const Seat& seat = entry.second;
    return seat.MayRun() &&
           !(seat.state.Is(SeatState::kOverdue) && nodes_.IsOutOfService(seat.slurm_node));
  });
}

void Allocation::BeginEnding(std::string why) {
  Log("ending placeholder", {{"reason", std::move(why)}});
  if (!revocation_) {
    revocation_ = {Cause::kJobEnded, fmt::format("Berth ended Slurm job {}", identity_.id.value)};
  }
  Enter(State::kEnding);
}

void Allocation::AdvanceEnding(bool pods_wait) {
  AdvanceUnseenSeats();
  if (Is(State::kUnclaimed)) {
    if (IsOver() && seats.All().empty()) Enter(State::kEnded);
  } else if (Is(State::kUnconfirmed)) {
    // A pod that finished long ago may name a job that Slurm has forgotten.
    if (seats.All().empty() && slurm_.Listed(identity_.id) == nullptr) Enter(State::kEnded);
  } else if (Is(State::kReady)) {
    if (used_ && !IsPooled() && !IsNeeded()) BeginEnding("its pods have stopped");
  } else if (Is(State::kRevoked) && !IsNeeded()) {
    const bool withdrawn = revocation_->cause == Cause::kJobWithdrawn;
    if (IsOver()) return Enter(State::kEnded);
    BeginEnding(withdrawn ? revocation_->topic
                : used_   ? "its pods have stopped"
                          : "its pods no longer wait for it");
  }
  if (!Is(State::kEnding) || !context_.TryBegin(Key(), end_)) return;
  const Cause cause = revocation_->cause;
  EndJob end{id_, identity_};
  // The next leader takes a completed job to have no pod left, other than under a drain of Berth's.
  const bool ran_its_course =
      cause == Cause::kJobEnded || cause == Cause::kParentEnded || cause == Cause::kReplaced;
  if (used_ && IsReleased() && ran_its_course) {
    end.exit_code = first_failure_ ? first_failure_->exit_code : 0;
  } else {
    // The pod of an orphan may wait in another workload, as a member that is back in its gang does.
    end.withdrawn = pods_wait || IsAdopted();
  }
  context_.Ask(std::move(end));
}

void Allocation::Handle(const JobEnded& event) {
  if (event.result) return Enter(State::kEnded);
  const SlurmError& error = event.result.error();
  end_.Fail(context_.Now(), Duration(500), Seconds(5), id_.value);
  if (error.kind == SlurmError::Kind::kRefused && end_.RememberRefusal(error.message)) {
    ReportRefusal("end", error.message);
  }
  context_.agenda.Touch(Key());
}

}  // namespace berth::core
