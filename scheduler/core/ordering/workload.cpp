#include "scheduler/core/ordering/workload.h"

#include <algorithm>

#include "scheduler/core/allocations/job_endings.h"
#include "scheduler/core/explain/endings.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/pods/replacement.h"

namespace berth::core {

Workload::Workload(SharedOrdering& shared, WorkloadKey key, OrderSizer* sizer)
    : roster(shared.pods, shared.deps.allocations, std::move(key)),
      wait(shared.deps.context, roster.Key()),
      planner(shared, roster, wait),
      seeker(shared, roster, wait, planner, sizer),
      seating(shared.deps, roster, wait, seeker),
      edits(shared.deps, roster, wait, planner, seeker),
      extension(shared.deps, roster, planner),
      shared_(shared) {}

bool Workload::TryWake() {
  const Time now = context_.Now();
  if (now != woken_at_ && context_.WaitUntil(roster.Key(), woken_at_ + Rest())) return false;
  woken_at_ = now;
  return true;
}

void Workload::Reconcile() {
  if (!deps_.slurm.RecoveredAt()) {
    if (!deps_.slurm.Problem().empty()) wait.Say(explain::SlurmOutage(deps_.slurm.Problem()));
    return Explain();
  }
  // 1. Pods that have stopped leave, and those that must go are told to.
  AdvancePods();
  ObservePods();
  // 2. The live job moves towards its pods being bound.
  if (Allocation* live = roster.Live(); live && !live->Is(AllocationState::kUnconfirmed)) {
    seeker.Follow(*live);
    AdvanceJob(*live);
    extension.Advance(*live);
  }
  seeker.SettleRevocation();
  // 3. Jobs that nobody needs are ended.
  deps_.allocations.Advance(roster.Key(), AnyPodWaits());
  // 4. Waiting pods with no job get one, or the reason why not.
  SeekJob();
  // 5. What was prepared for a seat that is gone is taken back.
  UndoPreparations();
  Explain();
}

// One that a job was ordered for counts even if an edit has taken it to another workload.
bool Workload::AnyPodWaits() const {
  const auto waits = [](const ManagedPod& pod) {
    return pod.Object()->node_name.empty() && !pod.Is(PodState::kGone);
  };
  const auto still_waits = [&](const PodPtr& ordered) {
    const ManagedPod* pod = shared_.pods.Find(ordered->uid);
    return pod != nullptr && waits(*pod);
  };
  return roster.Any(waits) || std::ranges::any_of(roster.Jobs(), [&](const Allocation* job) {
           return !job->IsLive() && job->Ordered() != nullptr &&
                  std::ranges::any_of(job->Ordered()->pods, still_waits);
         });
}

void Workload::AdvancePods() {
  for (const auto& [arrival, pod] : roster.Pods()) {
    pod->Advance();
    WarnOfMaintenance(deps_, *pod);
    if (!pod->replace_before_time_limit) continue;
    if (const auto reason = AdvanceReplacement(deps_, shared_.services, *pod))
      ObserveReplacement(*pod, *reason);
  }
}

bool Workload::AdvanceToSeating(Allocation& live) {
  const bool wanted = live.WasUsed() ? live.Is(AllocationState::kReady) : roster.IsWhole(live);
  if (!wanted && !live.seats.AnyTaken()) {
    live.Withdraw("its pods no longer wait for it");
    return false;
  }
  if (!planner.ConfirmParent(live) || !edits.Confirm(live)) return false;
  if (!live.Is(AllocationState::kQueued))
    return roster.Any(&ManagedPod::Waits) && !seating.AwaitFacts(live);
  if (queueing_.Confirm(live)) queueing_.Advance(live);
  return false;
}

void Workload::UndoPreparations() {
  const bool has_nodes = std::ranges::any_of(roster.Jobs(), [](const Allocation* it) {
    return (it->IsLive() || it->Is(AllocationState::kUnclaimed)) &&
           it->Record().state == JobState::kRunning;
  });
  for (const auto& [arrival, pod] : roster.Pods())
    pod->binder.UndoPreparation(/*may_return=*/has_nodes);
}

void Workload::Recover() {
  const std::vector<ManagedPod*> waiting = roster.Waiting();
  for (Allocation* allocation : roster.Jobs()) {
    if (allocation->Record().nodes.empty()) continue;
    for (ManagedPod* pod : waiting) pod->binder.Doubt(*allocation);
  }
  for (ManagedPod* pod : waiting) EvictIfCancelledMeanwhile(*pod);
}

void Workload::EvictIfCancelledMeanwhile(ManagedPod& pod) {
  const auto record = ReadWaitRecord(*pod.Object());
  const Job* job = record ? deps_.slurm.Listed(record->links.job) : nullptr;
  // Without its mark, the job cannot say whether Berth itself withdrew it.
  if (job == nullptr || !context_.own_jobs.MarkOf(*job)) return;
  const JobIdentity identity{
      job->id, context_.installation,  roster.Key(), JobIdentity::Basis::kPodMark,
      0,       record->links.submitted};
  if (!IsSameJob(identity, *job) || !WasCancelledByAPerson(*job, record->links.adopted)) return;
  if (MayBeSlurmsOwnCancellation(*job, *deps_.slurm.Settings())) return;
  pod.stopper.Evict(explain::JobTakenBack(Cause::kJobCancelled, *job), job->id);
}

void Workload::Explain() {
  JobLinks links;
  const Allocation* live = roster.Live();
  if (live != nullptr && live->Ordered()) {
    links = {.job = live->JobNumber(), .adopted = live->IsAdopted()};
    if (live->IsDescribed()) links.submitted = live->Identity().submitted;
  }
  std::size_t told = 0;
  const Pod* oldest = nullptr;
  ReasonPtr in_brief;
  for (const auto& [arrival, pod] : roster.Pods()) {
    if (!pod->Waits() && !pod->Is(PodState::kInDoubt)) continue;
    if (told++ == 0) oldest = pod->Object().get();
    const ReasonPtr& reason = ReasonFor(*pod);
    const bool is_brief = told > kMostPodsToldCounts && reason && !reason->brief.empty();
    if (is_brief && !in_brief)
      in_brief = std::make_shared<const Reason>(explain::InBrief(*reason, *oldest));
    pod->Explain(is_brief ? in_brief : reason,
                 live && live->IsOrderedFor(pod->Uid()) ? links : JobLinks());
  }
}

std::string_view Workload::ActivityOf(const ManagedPod& pod) const {
  if (pod.IsOverdue()) return "stuck";
  if (pod.stopper.IsEvicting() || pod.Is(PodState::kStopping)) return "ending";
  if (pod.Is(PodState::kBound)) return "running";
  if (const Allocation* live = roster.Live())
    return live->Is(AllocationState::kQueued) ? "queued" : "starting";
  if (wait.IsFor(Cause::kNoSeatInPool)) return "queued";
  return wait.HasCause() ? "blocked" : "submitting";
}

Tenant Workload::TenantOf(const ManagedPod& waiting) const {
  const std::string& ns = waiting.Object()->ns;
  if (const Allocation* live = roster.Live())
    return {ns, live->Record().partition, live->Record().account};
  const ReasonPtr& reason = ReasonFor(waiting);
  return reason ? Tenant{ns, reason->partition, reason->account} : Tenant{ns};
}

}  // namespace berth::core
