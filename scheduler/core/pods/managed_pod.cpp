#include "scheduler/core/pods/managed_pod.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::core {
namespace {

// The API server gives up on a request after a minute, so a Binding cannot land later than this.
constexpr Seconds kLongestDoubt{90};

constexpr std::size_t kMostWarnings = 20;

}  // namespace

ManagedPod::ManagedPod(const Surrounds& surrounds, WorkloadKey key, PodPtr pod)
    : around_(surrounds),
      context_(surrounds.context),
      key_(std::move(key)),
      pod_(std::move(pod)),
      first_seen_(context_.Now()) {
  if (const auto record = ReadWaitRecord(*pod_)) followed_ = record->ties.parent;
}

// A pod with no seat is Waiting, and one whose seat is taken leaves only by way of Stopping.
void ManagedPod::Enter(State state) {
  state_.MoveTo(state);
  if (Is(State::kWaiting, State::kGone)) FreeSeats();
  if (Is(State::kBound, State::kGone)) context_.late_bindings.RuleOut(pod_->uid);
  context_.agenda.Touch(key_);
}

Allocation* ManagedPod::Seated() const {
  for (Allocation* allocation : around_.allocations.Of(key_)) {
    if (allocation->seats.Find(pod_->uid) != nullptr) return allocation;
  }
  return nullptr;
}

void ManagedPod::FreeSeats(const Allocation* except) {
  for (Allocation* allocation : around_.allocations.Of(key_)) {
    if (allocation == except || allocation->seats.Find(pod_->uid) == nullptr) continue;
    allocation->seats.Free(pod_->uid);
    context_.agenda.Touch(allocation->Key());
  }
}

void ManagedPod::ObserveUnbound(PodPtr pod) {
  pod_ = std::move(pod);
  context_.late_bindings.RuleOut(pod_->uid);
  // The Binding names a version that has passed, so it can never land.
  if (Is(State::kInDoubt) && pod_->resource_version > offered_version_) Enter(State::kWaiting);
}

void ManagedPod::ObserveBound(PodPtr pod, const PodMark& mark) {
  const PodPtr before = std::exchange(pod_, std::move(pod));
  Allocation* allocation = Seated();
  const bool unbound = Is(State::kWaiting, State::kPreparing, State::kBinding, State::kInDoubt);
  if (unbound || allocation == nullptr) {
    Unprepare();
    allocation = &around_.allocations.ClaimFor(pod_, mark);
    FreeSeats(allocation);
    share_ = mark.seat;
    replace_before_time_limit = mark.replace_before_time_limit;
    if (unbound) Enter(State::kBound);
  } else if (before->requests != pod_->requests && !share_) {
    ObserveResize(*allocation);
  }
  allocation->Refresh(pod_);
  if (share_ && !Portion::RequestedBy(*pod_).FitsIn(share_->portion)) {
    Evict({Cause::kResized,
           fmt::format("The pod was resized beyond its seat in Slurm job {}, which has {}. Create "
                       "a new pod with the larger requests",
                       allocation->JobNumber().value, Describe(share_->portion))},
          allocation->JobNumber());
  }
  if (!pod_->Finished()) return;
  if (pod_->Stopped()) allocation->RecordOutcome(*pod_);
  ObserveStop();
}

void ManagedPod::ObserveResize(Allocation& allocation) {
  Seat seat = *allocation.seats.Find(pod_->uid);
  if (allocation.Is(AllocationState::kReady) &&
      !Covers(allocation.Record().per_node, NeedsOf(*pod_))) {
    // The seat stays as it was, so that the rest of a gang is not taken for a job that has shrunk.
    return Evict({Cause::kResized,
                  fmt::format("The pod was resized beyond what Slurm job {} reserves, which cannot "
                              "grow. Create a new pod with the larger requests",
                              allocation.JobNumber().value)},
                 allocation.JobNumber());
  }
  seat.pod = pod_;
  const Order* order = allocation.Ordered();
  allocation.seats.Reserve(std::move(seat), order ? &order->request : nullptr);
}

void ManagedPod::Leave() {
  if (Is(State::kPreparing, State::kBinding, State::kInDoubt)) Enter(State::kWaiting);
  if (Is(State::kBound, State::kEvicting)) Enter(State::kStopping);
  if (Allocation* allocation = Is(State::kStopping) ? Seated() : nullptr) {
    if (share_ && KindOf(key_) == WorkloadKind::kPool) LogEndInPool(*allocation);
    RecordEnd(*allocation);
  }
  Enter(State::kGone);
}

void ManagedPod::Explain(const std::optional<Reason>& reason, Ties ties) {
  if (!Waits() && !Is(State::kInDoubt)) return;
  ties.parent = followed_;
  // Until the first list of jobs has come, what the pod's record says has yet to be settled.
  if (!around_.slurm.RecoveredAt()) ties = ReadWaitRecord(*pod_).value_or(WaitRecord()).ties;
  if (Waits() && reason) {
    explainer_.Show(pod_, *reason, ties);
    if (context_.late_bindings.MayComeFor(pod_->uid)) explainer_.Write(pod_, *reason, ties);
  }
  if (!Is(State::kInDoubt)) return;
  // Any write moves the pod past the version that the doubtful Binding names, so that it can never
  // land; or else fails, and shows that it has.
  const Allocation* allocation = Seated();
  if (ties.job.value == 0) ties = ReadWaitRecord(*pod_).value_or(WaitRecord{.ties = ties}).ties;
  if (bind_failure_ && bind_failure_->allocation == allocation->Id()) {
    return explainer_.Write(pod_, bind_failure_->reason, ties);
  }
  explainer_.Write(pod_,
                   {Cause::kBindingInDoubt,
                    fmt::format("Slurm job {} is starting: checking whether the pod is already "
                                "bound",
                                allocation->JobNumber().value)},
                   ties);
}

void ManagedPod::Handle(const PodExplained& event) {
  const bool asked_late = explainer_.AskedAt() >= doubted_since_ + kLongestDoubt;
  explainer_.Handle(event);
  // Where that write is always refused, only time and a read can end the doubt.
  if (!asked_late || !event.now || !event.now->node_name.empty()) return;
  context_.late_bindings.RuleOut(pod_->uid);
  if (Is(State::kInDoubt)) Enter(State::kWaiting);
}

void ManagedPod::Warn(std::vector<std::string> warnings) {
  for (std::string& warning : warnings) {
    const std::size_t hash = std::hash<std::string>()(warning);
    if (warnings_given_.size() == kMostWarnings || std::ranges::count(warnings_given_, hash) > 0)
      continue;
    warnings_given_.push_back(hash);
    context_.Warn(pod_, "SlurmWarning", std::move(warning));
  }
}

}  // namespace berth::core
