#include "scheduler/core/workloads/workloads.h"

#include <algorithm>

#include "scheduler/core/pods/records.h"

namespace berth::core {

Workloads::Workloads(const Dependencies& deps, PodTable& pods)
    : deps_(deps), pods_(pods), sweep_(context_, deps.allocations, [this](const WorkloadKey& key) {
        const auto found = all_.find(key);
        return found != all_.end() &&
               (shared_.line.Contains(key) || found->second->planner.AwaitsRead());
      }) {}

Workload& Workloads::For(const WorkloadKey& key) {
  std::unique_ptr<Workload>& workload = all_[key];
  if (!workload) workload = MakeWorkload(key, shared_, gangs_, pools_, loans_);
  return *workload;
}

Workload* Workloads::Visit(const WorkloadKey& key) {
  const auto found = all_.find(key);
  if (found == all_.end()) return nullptr;
  context_.agenda.Touch(key);
  return found->second.get();
}

void Workloads::DropIfOver(const WorkloadKey& key) {
  if (const auto found = all_.find(key); found != all_.end() && found->second->IsOver())
    all_.erase(found);
}

void Workloads::Handle(const JobSubmitted& event) {
  deps_.allocations.Handle(event);
  const Allocation& allocation = *deps_.allocations.Find(event.allocation);
  shared_.rejections.HandleSubmission(shared_.line.FinishCall(allocation.Key()), event.job);
  Workload* workload = Visit(allocation.Key());
  if (workload == nullptr) return;
  if (event.job) return workload->seeker.HandleSuccess();
  workload->seeker.HandleFailure(allocation, event.job.error());
}

void Workloads::Handle(const JobTested& event) {
  deps_.allocations.Handle(event);
  const Allocation& allocation = *deps_.allocations.Find(event.allocation);
  shared_.rejections.HandleSubmission(shared_.line.FinishCall(allocation.Key()), event.job);
  Workload* workload = Visit(allocation.Key());
  if (workload == nullptr) return;
  if (event.job) return workload->seeker.HandleEstimate(allocation, *event.job);
  workload->seeker.HandleFailure(allocation, {SlurmError::Kind::kRefused, event.job.error().message,
                                              event.job.error().hindrance});
}

void Workloads::Handle(const ParentRead& event) {
  if (Workload* workload = Visit(event.asked.key)) workload->planner.Handle(event);
}

void Workloads::Handle(const JobExtended& event) {
  if (Workload* workload = Visit(event.key)) workload->extension.Handle(event);
}

void Workloads::Handle(const JobRetested& event) {
  shared_.rejections.HandleTest(shared_.line.FinishCall(event.key), event.job);
  // Its pod may have gone meanwhile, and others wait for it to make way.
  context_.agenda.Touch(event.key);
}

void Workloads::Handle(const PodReplaced& event) {
  RecordReplacement(context_, event);
  if (const auto refusal = shared_.services.Handle(event)) {
    context_.ReportRefusal(event.asked.pod, "evict the pod to have it replaced", *refusal);
  }
}

void Workloads::Reconsider(const ManagedPod& pod) {
  For(pod.Key()).wait.Reconsider();
  loans_.Forget(pod.Uid());
  context_.agenda.Touch(pod.Key());
}

void Workloads::ObserveEditOf(const ManagedPod& pod) {
  For(pod.Key()).edits.ObservePod();
  Reconsider(pod);
}

void Workloads::ObserveNamespaceOf(const ManagedPod& pod) {
  For(pod.Key()).edits.ObserveNamespace();
  Reconsider(pod);
}

void Workloads::Remove(const ManagedPod& pod) {
  const WorkloadKey key{pod.Key().value};  // A copy, since the pod is about to go.
  if (pod.HasPeers()) gangs_.Forget(pod.Home(), pod.Uid());
  shared_.services.Forget(pod.Uid());
  loans_.Forget(pod.Uid());
  pods_.Remove(pod);
  // The same key may next be for another kind of workload.
  DropIfOver(key);
}

void Workloads::Recover() {
  // An earlier leader may have sent a Binding for any pod that can share a job.
  const bool expects_late_bindings = deps_.allocations.AnyMayTakeAnyPod();
  const auto is_kept = [](const Allocation* it) { return !it->Mark().withdrawn; };
  for (ManagedPod* pod : pods_.All()) {
    const WorkloadKey own{pod->Uid().value};
    if (pod->Waits() && !pod->HasPeers() && expects_late_bindings)
      context_.late_bindings.Expect(pod->Uid());
    if (pod->Waits() && pod->Key() != own &&
        std::ranges::any_of(deps_.allocations.Of(own), is_kept))
      pods_.Assign(*pod, own);
    For(pod->Key());
  }
  pools_.pieces.Inherit();
  for (auto& [key, workload] : all_) {
    if (!workload->roster.IsEmpty()) workload->Recover();
  }
}

void Workloads::ObserveList(bool first) {
  if (first) Recover();
  for (auto& [key, workload] : all_) {
    workload->planner.ObserveList();
    workload->seating.ObserveList();
  }
  sweep_.Advance();
  shared_.ForgetUnused();
  pools_.lines.ForgetUnused();
}

void Workloads::Reconsider() {
  shared_.rejections.Clear();
  shared_.unknown_users.Clear();
  for (auto& [key, workload] : all_) workload->wait.Reconsider();
  context_.agenda.TouchEverything();
}

// Pods then reach Slurm's queue in the order that they were made.
void Workloads::TouchOldestFirst() {
  std::vector<std::pair<Time, WorkloadKey>> by_age;
  // Some have only just been given a pod, and are yet to be made.
  for (const ManagedPod* pod : pods_.All()) For(pod->Key());
  for (const auto& [key, workload] : all_) {
    const auto& pods = workload->roster.Pods();
    by_age.emplace_back(pods.empty() ? Time() : pods.begin()->second->Object()->created, key);
  }
  std::ranges::sort(by_age);
  context_.agenda.ForgetTouches();
  for (const auto& [created, key] : by_age) context_.agenda.Touch(key);
  for (const WorkloadKey& key : deps_.allocations.Keys()) {
    if (!all_.contains(key)) context_.agenda.Touch(key);
  }
}

std::optional<WorkloadKey> Workloads::ReconcileNext() {
  if (context_.agenda.TakeEverything()) TouchOldestFirst();
  const bool was_idle = !context_.agenda.HasNext();
  shared_.line.Admit();
  const bool is_its_turn = was_idle && context_.agenda.HasNext();
  std::optional<WorkloadKey> key = context_.agenda.TakeNext();
  if (!key) return std::nullopt;
  // A workload with no pods is made only to see its jobs out.
  Workload& workload = For(*key);
  // The line gives a turn once.
  if (workload.TryWake() || is_its_turn) workload.Reconcile();
  DropIfOver(*key);
  return key;
}

void Workloads::CountPods(std::map<std::string_view, int>& by_activity) const {
  for (const auto& [key, workload] : all_) {
    for (const auto& [arrival, pod] : workload->roster.Pods())
      ++by_activity[workload->ActivityOf(*pod)];
  }
}

void Workloads::CountWaits() const {
  Ledger& ledger = deps_.allocations.ledger;
  for (const auto& [key, workload] : all_) {
    for (const auto& [arrival, pod] : workload->roster.Pods()) {
      if (!pod->Waits()) continue;
      const Tenant tenant = workload->TenantOf(*pod);
      ledger.AddWait(tenant, pod->FirstSeen());
      Use& use = ledger.Of(tenant);
      ++use.waiting_pods;
      use.longest_wait = std::max(use.longest_wait, context_.Now() - pod->Object()->created);
    }
  }
}

}  // namespace berth::core
