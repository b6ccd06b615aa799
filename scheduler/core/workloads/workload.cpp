#include "scheduler/core/workloads/workload.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/workloads/gang.h"

namespace berth::core {
namespace {

// Somebody who cancels a job means its pods too, unless that was Berth, or Slurm for want of
// anybody to answer to.
bool WasCancelledByAPerson(const Job& job, bool adopted) {
  return job.state == JobState::kCancelled && !WasWithdrawn(job) &&
         !(adopted && MayHaveEndedUnanswered(job));
}

}  // namespace

Reason ParentEndedReason(JobId parent) {
  return {Cause::kParentEnded,
          fmt::format("Slurm job {}, which the pod follows, has ended", parent.value)};
}

Workload::Workload(const Surrounds& surrounds, Commons& commons, const Sweep& sweep,
                   WorkloadKey key)
    : around_(surrounds),
      context_(surrounds.context),
      commons_(commons),
      sweep_(sweep),
      key_(std::move(key)),
      parent_(context_, surrounds.slurm, key_) {}

ManagedPod& Workload::Add(const PodPtr& pod) {
  ManagedPod& added = pods_.try_emplace(pod->uid, around_, key_, pod).first->second;
  const WorkloadKey home =
      kind_ == WorkloadKind::kLonePod ? WorkloadOf(context_.config, *pod) : key_;
  if (KindOf(home) == WorkloadKind::kGang)
    added.membership = std::make_unique<Membership>(Membership{home});
  return added;
}

void Workload::Reconcile() {
  if (!around_.slurm.RecoveredAt()) {
    if (!around_.slurm.Problem().empty()) reason_ = OutageReason();
    return Explain();
  }
  // 1. Pods that have stopped leave, and those that must go are told to.
  for (auto& [uid, pod] : pods_) {
    if (!pod.Is(PodState::kGone)) pod.Advance();
    if (pod.IsToBeEvicted()) commons_.pool_lines.Forget(uid);
    if (pod.replace_before_time_limit) AdvanceReplacement(pod);
    NoteStanding(pod);
  }
  // 2. The live allocation moves towards its pods being bound.
  ReturnToGang();
  if (Allocation* live = Live(); live && !live->Is(AllocationState::kUnconfirmed)) {
    AdvanceLive(*live);
  }
  SettleRevocation();
  OfferVacancies();
  // 3. Allocations that nobody needs are ended.
  const bool pods_wait = std::ranges::any_of(pods_, [](const auto& entry) {
    return entry.second.Object()->node_name.empty() && !entry.second.Is(PodState::kGone);
  });
  around_.allocations.Advance(key_, pods_wait);
  // 4. Waiting pods with no allocation get one, or the reason why not.
  SendPodsHome();
  AdvanceIntake();
  SettleFounding();
  // 5. What was prepared for a seat that is gone is taken back.
  UndoPreparations();
  Explain();
}

void Workload::UndoPreparations() {
  const bool has_nodes =
      std::ranges::any_of(around_.allocations.Of(key_), [](const Allocation* it) {
        return (it->IsLive() || it->Is(AllocationState::kUnclaimed)) &&
               it->Record().state == JobState::kRunning;
      });
  for (auto& [uid, pod] : pods_) pod.UndoPreparation(/*may_return=*/has_nodes);
}

void Workload::AdvanceLive(Allocation& allocation) {
  if (kind_ == WorkloadKind::kPool) {
    if (allocation.Is(AllocationState::kQueued) && !FindFounder(allocation)) return;
  } else {
    const bool wanted =
        allocation.WasUsed() ? allocation.Is(AllocationState::kReady) : IsWhole(allocation);
    if (!wanted && !allocation.seats.AnyTaken()) {
      return allocation.Withdraw("its pods no longer wait for it");
    }
  }
  if (const JobId parent = allocation.Mark().parent; parent.value != 0) {
    const auto submitted =
        allocation.IsDescribed() ? allocation.Identity().submitted : std::nullopt;
    const auto standing = parent_.Look(parent, submitted);
    if (!standing) return;
    if (!standing->alive) return allocation.Revoke(ParentEndedReason(parent));
  }
  if (allocation.Is(AllocationState::kQueued)) {
    AdvanceQueued(allocation);
  } else if (kind_ == WorkloadKind::kPool) {
    AdvancePiece(allocation);
  } else {
    AdvanceSeating(allocation);
  }
}

// What becomes of the pods that were waiting for an allocation which has been revoked.
void Workload::SettleRevocation() {
  const Allocation* allocation = around_.allocations.Find(ordered_);
  if (allocation == nullptr || !allocation->Revocation()) return;
  ordered_ = {};
  if (allocation->Ordered() == nullptr) return;
  for (auto& [uid, pod] : pods_) pod.Unprepare();
  const Reason& why = *allocation->Revocation();
  // A pool's job is not that of the pod which happens to wait for it.
  const bool cancelled = why.cause == Cause::kJobCancelled && kind_ != WorkloadKind::kPool &&
                         WasCancelledByAPerson(allocation->Record(), allocation->IsAdopted());
  if (cancelled || why.cause == Cause::kParentEnded) {
    for (const PodPtr& ordered : allocation->Ordered()->pods) {
      const auto pod = pods_.find(ordered->uid);
      if (pod != pods_.end()) pod->second.Evict(why, allocation->JobNumber());
    }
  } else if (LacksIdentity(allocation->Record()) && !allocation->WasUsed()) {
    commons_.unknown_users.Note(allocation->Record().user_id);
  } else if (why.cause == Cause::kJobUnmarked) {
    Halt({Cause::kUnfitGrant, why.message + ". Berth tries again when the pod is edited"});
  } else if (why.cause != Cause::kJobWithdrawn && !WaitingPods().empty()) {
    // Any other end is no fault of a pod that never ran.
    PostponeAfterWaste({Cause::kRetrying,
                        why.message + ". The pod was not bound yet, so Berth will submit it again"},
                       Seconds(1));
  }
}

void Workload::Recover() {
  for (const auto& [uid, pod] : pods_) NoteStanding(pod);
  const std::vector<ManagedPod*> waiting = WaitingPods();
  for (Allocation* allocation : around_.allocations.Of(key_)) {
    const bool certainly_its = allocation->Key() == key_;
    // Its one pod is in sight.
    if (kind_ == WorkloadKind::kLonePod && certainly_its) allocation->seats.FreeUnseen();
    for (ManagedPod* pod : waiting) {
      if (!allocation->Record().nodes.empty()) pod->Doubt(*allocation);
      const JobId parent = allocation->Mark().parent;
      if (kind_ == WorkloadKind::kLonePod && parent.value != 0) pod->Follow(parent);
    }
  }
  for (ManagedPod* pod : waiting) SettleRecord(*pod);
}

// The job that the pod was waiting for may have been cancelled meanwhile.
void Workload::SettleRecord(ManagedPod& pod) {
  const auto record = ReadWaitRecord(*pod.Object());
  const Job* job = record ? around_.slurm.Listed(record->ties.job) : nullptr;
  // Without its mark, the job cannot say whether Berth itself withdrew it.
  if (job == nullptr || !context_.own_jobs.MarkOf(*job)) return;
  const JobIdentity identity{job->id, context_.installation, key_, JobIdentity::Basis::kPodMark,
                             0,       record->ties.submitted};
  if (!IsSameJob(identity, *job) || !WasCancelledByAPerson(*job, record->ties.adopted)) return;
  pod.Evict(
      {Cause::kJobCancelled, fmt::format("Slurm job {} was cancelled: CANCELLED", job->id.value)},
      job->id);
}

void Workload::Reconsider() {
  backoff_.Interrupt();
  reads_since_ = context_.NextTicket();
}

void Workload::NoteEnd(const Pod& pod) {
  if (submitted_at_) commons_.pauses.NoteEnd(pod, context_.Now() - *submitted_at_);
}

void Workload::ObserveList() {
  parent_.ObserveList();
  if (std::exchange(awaits_list_, false)) context_.agenda.Touch(key_);
}

void Workload::Postpone(Reason reason) {
  reason_ = std::move(reason);
  backoff_.Fail(context_.Now(), Seconds(1), Seconds(20), std::hash<WorkloadKey>()(key_));
  reads_since_ = context_.NextTicket();
  context_.agenda.TouchAt(key_, backoff_.Until());
}

void Workload::PostponeAfterWaste(Reason reason, Duration first) {
  Postpone(std::move(reason));
  waste_.Fail(context_.Now(), first, Seconds(600), std::hash<WorkloadKey>()(key_));
  backoff_.Delay(waste_.Until());
  // The next pod in line would waste a job in the same way.
  if (const Booking* booking = FoundersBooking(); booking && !booking->particular) {
    booking->line->waste.Fail(context_.Now(), first, Seconds(600));
  }
  context_.agenda.TouchAt(key_, backoff_.Until());
}

// Trying again would only do the same, so nothing is tried until Reconsider.
void Workload::Halt(Reason reason) {
  reason_ = std::move(reason);
  backoff_.Delay(Time::max());
}

void Workload::Explain() {
  Ties ties;
  const Allocation* live = Live();
  if (live != nullptr && live->Ordered()) {
    ties = {.job = live->JobNumber(), .adopted = live->IsAdopted()};
    if (live->IsDescribed()) ties.submitted = live->Identity().submitted;
  }
  for (auto& [uid, pod] : pods_) {
    if (!pod.Waits() && !pod.Is(PodState::kInDoubt)) continue;
    pod.Explain(ReasonOf(uid), live != nullptr && live->IsOrderedFor(uid) ? ties : Ties());
  }
}

const std::optional<Reason>& Workload::ReasonOf(const PodUid& uid) const {
  const Booking* booking = commons_.pool_lines.Find(uid);
  return booking && booking->reason ? booking->reason : reason_;
}

Reason Workload::OutageReason() const {
  return {Cause::kSlurmOutage,
          fmt::format("Slurm does not answer: {}. The pod is scheduled when it does; check "
                      "slurmctld and its authentication",
                      around_.slurm.Problem()),
          "outage"};
}

Allocation* Workload::Live() const {
  for (Allocation* allocation : around_.allocations.Of(key_)) {
    if (allocation->IsLive()) return allocation;
  }
  return nullptr;
}

// In the order of their ranks.
std::vector<ManagedPod*> Workload::WaitingPods() {
  std::vector<ManagedPod*> waiting;
  for (auto& [uid, pod] : pods_) {
    if (pod.Waits()) waiting.push_back(&pod);
  }
  std::ranges::sort(waiting, {}, [](const ManagedPod* pod) {
    return std::pair(RankOf(*pod->Object()), std::string_view(pod->Object()->name));
  });
  return waiting;
}

// Whether every pod that the allocation was ordered for still wants it.
bool Workload::IsWhole(const Allocation& allocation) const {
  return std::ranges::all_of(allocation.Ordered()->pods, [&](const PodPtr& ordered) {
    const auto pod = pods_.find(ordered->uid);
    return pod != pods_.end() && (pod->second.Waits() || allocation.seats.Find(ordered->uid));
  });
}

bool Workload::IsOver() const {
  return pods_.empty() && (kind_ != WorkloadKind::kPool || around_.allocations.Of(key_).empty());
}

bool Workload::MayClaimOrphan() const { return commons_.line.Contains(key_) || awaits_read_; }

std::string_view Workload::ActivityOf(const ManagedPod& pod) const {
  if (pod.IsOverdue()) return "stuck";
  if (pod.IsToBeEvicted() || pod.Is(PodState::kStopping)) return "ending";
  if (pod.Is(PodState::kBound)) return "running";
  if (const Allocation* live = Live()) {
    return live->Is(AllocationState::kQueued) ? "queued" : "starting";
  }
  if (reason_ && reason_->cause == Cause::kNoSeatInPool) return "queued";
  return reason_ ? "blocked" : "submitting";
}

Tenant Workload::TenantOf(const ManagedPod& waiting) const {
  const Pod& pod = *waiting.Object();
  if (const Allocation* live = Live())
    return {pod.ns, live->Record().partition, live->Record().account};
  const std::optional<Reason>& reason = ReasonOf(pod.uid);
  return reason ? Tenant{pod.ns, reason->partition, reason->account} : Tenant{pod.ns};
}

}  // namespace berth::core
