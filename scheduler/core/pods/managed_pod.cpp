#include "scheduler/core/pods/managed_pod.h"

#include <algorithm>

#include "scheduler/core/explain/endings.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/pods/records.h"

namespace berth::core {
namespace {

constexpr std::size_t kMostWarnings = 20;

}  // namespace

ManagedPod::ManagedPod(const Dependencies& deps, PodPtr pod, WorkloadKey key, WorkloadKey home)
    : binder(deps, *this),
      limiter(deps.context),
      stopper(deps, *this),
      explainer(deps.context, deps.explanations),
      deps_(deps),
      context_(deps.context),
      pod_(std::move(pod)),
      key_(std::move(key)),
      home_(std::move(home)),
      first_seen_(context_.Now()),
      arrival_(pod_->created, context_.NextTicket()) {
  if (const auto record = ReadWaitRecord(*pod_)) followed = record->links.parent;
}

// A pod with no seat is Waiting, and one whose seat is taken leaves only by way of Stopping.
void ManagedPod::Enter(State state) {
  state_.MoveTo(state);
  if (Is(State::kWaiting, State::kGone)) FreeSeats();
  if (Is(State::kBound, State::kGone)) context_.late_bindings.RuleOut(pod_->uid);
  if (!Is(State::kWaiting, State::kPreparing, State::kInDoubt))
    explainer.Set(pod_->uid, nullptr, {});
  if (Is(State::kInDoubt) || explainer.Wanted())
    deps_.explanations.due.Set(pod_->uid, context_.Now());
  context_.agenda.Touch(key_);
}

Allocation* ManagedPod::Seated() const {
  for (Allocation* allocation : deps_.allocations.Of(key_)) {
    if (allocation->seats.Find(pod_->uid) != nullptr) return allocation;
  }
  return nullptr;
}

void ManagedPod::FreeSeats(const Allocation* except) {
  for (Allocation* allocation : deps_.allocations.Of(key_)) {
    if (allocation == except || allocation->seats.Find(pod_->uid) == nullptr) continue;
    allocation->seats.Free(pod_->uid);
    context_.agenda.Touch(allocation->Key());
  }
}

bool ManagedPod::IsOverdue() const {
  const Allocation* allocation = Seated();
  return allocation && allocation->seats.Find(pod_->uid)->state.Is(SeatState::kOverdue);
}

void ManagedPod::Unprepare() {
  if (Is(State::kPreparing)) Enter(State::kWaiting);
}

void ManagedPod::ObserveUnbound(PodPtr pod, const WorkloadKey& home) {
  if (ValueOf(pod->annotations, names::kBegin) != ValueOf(pod_->annotations, names::kBegin))
    begin_set_at = context_.Now();
  pod_ = std::move(pod);
  is_displaced_ = home != home_;
  context_.late_bindings.RuleOut(pod_->uid);
  if (Is(State::kInDoubt) && binder.IsOutdated()) Enter(State::kWaiting);
  if (explainer.Wanted()) deps_.explanations.due.Set(pod_->uid, context_.Now());
}

void ManagedPod::ObserveBound(PodPtr pod, const PodMark& mark) {
  const PodPtr before = std::exchange(pod_, std::move(pod));
  // Only the first report of a pod as bound comes with its mark.
  confinement_ = std::max(confinement_, mark.confinement);
  ReportMemoryKill(context_, *before, pod_);
  Allocation* allocation = Seated();
  const bool unbound = Is(State::kWaiting, State::kPreparing) || AwaitsBinding();
  if (unbound || allocation == nullptr) {
    Unprepare();
    allocation = &deps_.allocations.ClaimFor(pod_, mark);
    FreeSeats(allocation);
    share = mark.seat;
    replace_before_time_limit = mark.replace_before_time_limit;
    if (unbound) Enter(State::kBound);
  } else if (before->requests != pod_->requests && !share) {
    ObserveResize(*allocation);
  }
  allocation->Refresh(pod_);
  EvictIfOutgrown(*allocation);
  if (before->Finished() && !pod_->Finished()) stopper.ObserveRevival(*allocation);
  if (!pod_->Finished()) return;
  if (pod_->Stopped()) allocation->RecordOutcome(*pod_);
  stopper.ObserveFinalPhase();
}

void ManagedPod::EvictIfOutgrown(const Allocation& allocation) {
  const JobId job = allocation.JobNumber();
  const Portion reach = ReachOf(*pod_, confinement_);
  if (share) {
    if (!reach.FitsIn(share->portion))
      stopper.Evict(explain::ResizedBeyondSeat(job, share->portion), job);
  } else if (reach != Portion::RequestedBy(*pod_) && allocation.Is(AllocationState::kReady) &&
             allocation.IsDescribed() && !reach.FitsIn(Portion::Of(allocation.Record().per_node))) {
    stopper.Evict(explain::ResizedBeyondJob(job), job);
  }
}

void ManagedPod::ObserveResize(Allocation& allocation) {
  Seat seat = *allocation.seats.Find(pod_->uid);
  if (allocation.Is(AllocationState::kReady) &&
      !Covers(allocation.Record().per_node, NeedsOf(*pod_))) {
    // The seat stays as it was, so that the rest of a gang is not taken for a job that has shrunk.
    return stopper.Evict(explain::ResizedBeyondJob(allocation.JobNumber()), allocation.JobNumber());
  }
  seat.pod = pod_;
  const Order* order = allocation.Ordered();
  allocation.seats.Reserve(std::move(seat), order ? &order->request : nullptr);
}

void ManagedPod::Advance() {
  if (Is(State::kInDoubt) && Seated() == nullptr) Enter(State::kWaiting);
  if (Is(State::kPreparing) && !Seated()->IsLive()) Unprepare();
  // Its limits may have been raised before Berth knew the grant.
  if (const Allocation* allocation = !share && Stays() ? Seated() : nullptr)
    EvictIfOutgrown(*allocation);
  if (!Is(State::kGone) && !Waits()) stopper.Advance();
}

void ManagedPod::Leave() {
  if (Is(State::kPreparing) || AwaitsBinding()) Enter(State::kWaiting);
  if (Is(State::kBound, State::kEvicting)) Enter(State::kStopping);
  if (Allocation* allocation = Is(State::kStopping) ? Seated() : nullptr)
    RecordEnd(context_, *this, *allocation);
  Enter(State::kGone);
}

void ManagedPod::Explain(ReasonPtr reason, JobLinks links) {
  links.parent = followed;
  explainer.Set(pod_->uid, std::move(reason), links);
}

void ManagedPod::Tell() {
  JobLinks links = explainer.Links();
  const auto recorded = [&] {
    return ReadWaitRecord(*pod_).value_or(WaitRecord{.links = links}).links;
  };
  // Until the first list of jobs has come, what the pod's record says has yet to be settled.
  if (!deps_.slurm.RecoveredAt()) links = recorded();
  if (const ReasonPtr& reason = explainer.Wanted(); reason && Waits()) {
    explainer.Show(pod_, *reason, links);
    if (context_.late_bindings.MayComeFor(pod_->uid)) explainer.Write(pod_, *reason, links);
  }
  if (!Is(State::kInDoubt)) return;
  // Any write moves the pod past the version that the doubtful Binding names, so that it can never
  // land; or else fails, and shows that it has.
  const Allocation* allocation = Seated();
  if (allocation == nullptr) return;
  if (links.job.value == 0) links = recorded();
  const Reason* failure = binder.FailureOn(*allocation);
  explainer.Write(pod_, failure ? *failure : explain::BindingInDoubt(allocation->JobNumber()),
                  links);
}

void ManagedPod::Handle(const PodExplained& event) {
  const bool asked_late = binder.HasExpiredBy(explainer.AskedAt());
  explainer.Handle(event);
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
