#include "scheduler/core/workloads/pod_router.h"

#include <algorithm>

#include "bridge/model/annotations.h"
#include "scheduler/core/explain/endings.h"
#include "scheduler/core/pods/records.h"

namespace berth::core {
namespace {

// Tells a user's edit from Berth's own writes to the status.
bool WasEdited(const Pod& before, const Pod& after) {
  const auto owner = [](const Pod& pod) {
    return pod.controller ? std::string_view(pod.controller->uid) : "";
  };
  return before.annotations != after.annotations || before.labels != after.labels ||
         before.tolerations != after.tolerations || before.requests != after.requests ||
         before.containers != after.containers || before.active_deadline != after.active_deadline ||
         owner(before) != owner(after);
}

// The commonest updates are the echo of a condition that Berth wrote, and a kubelet's report of a
// pod that runs. In a gang of thousands, neither must cost a look at every member.
bool MayMatter(const ManagedPod& managed, const Pod& after) {
  const Pod& before = *managed.Object();
  const bool is_at_rest = managed.Is(PodState::kWaiting) ||
                          (managed.Is(PodState::kBound) && !managed.replace_before_time_limit);
  return !is_at_rest || before.node_name != after.node_name || before.Ending() || after.Ending() ||
         WasEdited(before, after) || before.extended_claim != after.extended_claim ||
         !std::ranges::equal(before.resource_claims, after.resource_claims, {}, &PodClaim::claim,
                             &PodClaim::claim);
}

bool IsFreeToGoHome(const ManagedPod& pod) {
  return pod.IsDisplaced() && pod.Is(PodState::kWaiting, PodState::kPreparing) &&
         !pod.stopper.IsEvicting();
}

}  // namespace

ManagedPod* PodRouter::Visit(const PodUid& uid) {
  ManagedPod* pod = pods_.Find(uid);
  if (pod != nullptr) context_.agenda.Touch(pod->Key());
  return pod;
}

ManagedPod& PodRouter::Add(const PodPtr& pod, const WorkloadKey& key, const WorkloadKey& home) {
  versions_.try_emplace(pod->uid, Versions{pod->resource_version, pod->resource_version});
  return pods_.Add(pod, key, home);
}

void PodRouter::Tidy(ManagedPod& pod) {
  const PodPtr object = pod.Object();
  const bool goes_home = IsFreeToGoHome(pod);
  if (goes_home) pod.Leave();
  if (pod.Is(PodState::kGone)) workloads_.Remove(pod);
  if (goes_home) ObserveUnbound(nullptr, object);
}

void PodRouter::Tidy(const WorkloadKey& key) {
  std::vector<ManagedPod*> leaving;
  for (const auto& [arrival, pod] : pods_.Of(key)) {
    if (pod->Is(PodState::kGone) || IsFreeToGoHome(*pod)) leaving.push_back(pod);
  }
  for (ManagedPod* pod : leaving) Tidy(*pod);
}

void PodRouter::Observe(const PodPtr& pod) {
  if (const auto versions = versions_.find(pod->uid); versions != versions_.end()) {
    if (pod->resource_version <= versions->second.acted_on) return;
    versions->second.acted_on = pod->resource_version;
  }
  ManagedPod* managed = pods_.Find(pod->uid);
  if (managed && MayMatter(*managed, *pod)) context_.agenda.Touch(managed->Key());
  if (managed && pod->Ending() && !managed->Object()->Ending()) workloads_.NoteEnd(*managed, *pod);
  pod->node_name.empty() ? ObserveUnbound(managed, pod) : ObserveBound(managed, pod);
  if (ManagedPod* now = pods_.Find(pod->uid)) Tidy(*now);
}

void PodRouter::ObserveUnbound(ManagedPod* managed, const PodPtr& pod) {
  const auto& names = context_.config.scheduler.names;
  if (std::ranges::count(names, pod->scheduler_name) == 0 || pod->gated) return;
  if (managed && !managed->Object()->node_name.empty()) {
    // Only a restore of etcd takes a node away. Its containers may run on, so its seat stays taken.
    const Allocation* job = managed->Seated();
    const JobId id = job ? job->JobNumber() : JobId();
    return managed->stopper.Evict(explain::BindingUndone(id), id);
  }
  // The answer to its Binding has overtaken the watch.
  if (managed && managed->Is(PodState::kBound)) return;
  // The API server binds no pod that is being deleted, so this also ends any doubt.
  if (pod->Ending()) {
    if (managed) managed->Leave();
    return;
  }
  const WorkloadKey home = HomeOf(context_.config, *pod);
  if (managed == nullptr) return workloads_.Reconsider(Add(pod, home, home));
  if (WasEdited(*managed->Object(), *pod)) workloads_.ObserveEditOf(*managed);
  managed->ObserveUnbound(pod, home);
}

void PodRouter::ObserveBound(ManagedPod* managed, const PodPtr& pod) {
  // What was read of the mark when the pod was first seen bound holds, whoever edits it later.
  if (managed && !managed->Object()->node_name.empty()) return managed->ObserveBound(pod, {});
  workloads_.NoteBound(pod->uid);
  const auto mark = ReadPodMark(*pod);
  const bool ours = mark && mark->installation == context_.installation;
  if (managed && !(ours && managed->Key() == mark->key)) {
    managed->Leave();
    workloads_.Remove(*std::exchange(managed, nullptr));
  }
  const auto job = ParseJobId(ValueOf(pod->annotations, names::kJobId));
  deps_.nodes.SetForeignPod(pod->uid, ours || pod->Stopped() ? std::nullopt : job);
  if (!ours) return;
  if (!managed) {
    // At start-up a pod that has stopped still has to give its job an outcome. One that Berth has
    // let go with no report from its kubelet is not taken up again.
    const bool known = versions_.contains(pod->uid);
    if (pod->Finished() && deps_.slurm.RecoveredAt() && (known || pod->Stopped())) return;
    const bool has_own_job = mark->key.value == pod->uid.value;
    managed = &Add(pod, mark->key, has_own_job ? HomeOf(context_.config, *pod) : mark->key);
  }
  managed->ObserveBound(pod, *mark);
}

void PodRouter::Handle(const PodChanged& event) {
  context_.placement.SetPod(event.pod);
  if (const auto versions = versions_.find(event.pod->uid); versions != versions_.end()) {
    const std::uint64_t version = event.pod->resource_version;
    // The watch itself goes back only after a restore of etcd.
    if (version < std::exchange(versions->second.watched, version)) versions->second.acted_on = 0;
  }
  Observe(event.pod);
}

void PodRouter::Handle(const PodDeleted& event) {
  context_.placement.RemovePod(event.uid);
  if (event.last && pods_.Find(event.uid)) Observe(event.last);
  if (ManagedPod* managed = Visit(event.uid)) {
    const Pod& known = *managed->Object();
    if (!known.Ending()) workloads_.NoteEnd(*managed, known);
    managed->stopper.ObserveDeletion(event.last && event.last->node_name.empty() &&
                                     known.node_name.empty());
    Tidy(*managed);
  }
  deps_.nodes.SetForeignPod(event.uid, std::nullopt);
  versions_.erase(event.uid);
}

void PodRouter::Handle(const VolumesPrepared& event) {
  if (ManagedPod* managed = Visit(event.pod)) managed->binder.Handle(event);
}

void PodRouter::Handle(const DevicesPrepared& event) {
  if (ManagedPod* managed = Visit(event.pod)) managed->binder.Handle(event);
}

void PodRouter::Handle(const BindAnswered& event) {
  RecordBinding(deps_, event);
  if (ManagedPod* managed = pods_.Find(event.asked.pod->uid)) managed->binder.Handle(event);
}

void PodRouter::Handle(const PodExplained& event) {
  const PodUid& uid = event.asked.pod->uid;
  ManagedPod* managed = pods_.Find(uid);
  if (managed == nullptr) return;
  managed->Handle(event);
  // The watch may have called it deleted since this was read.
  if (event.now && versions_.contains(uid)) Observe(event.now);
}

void PodRouter::Handle(const PodLimited& event) {
  ManagedPod* managed = Visit(event.asked.pod->uid);
  if (managed == nullptr) return;
  managed->limiter.Handle(event);
  if (event.now && versions_.contains(event.asked.pod->uid)) Observe(*event.now);
}

void PodRouter::Handle(const PodEvicted& event) {
  RecordEviction(context_, event);
  if (ManagedPod* managed = Visit(event.asked.pod->uid)) managed->stopper.Handle(event);
}

void PodRouter::Observe(const ResourceClaim& claim) {
  Visit(claim.owner);
  for (const Consumer& consumer : claim.reserved_for) Visit(consumer.uid);
}

void PodRouter::Observe(const Namespace& ns) {
  for (const ManagedPod* pod : pods_.In(ns.name)) {
    if (pod->Object()->node_name.empty()) workloads_.ObserveNamespaceOf(*pod);
  }
}

}  // namespace berth::core
