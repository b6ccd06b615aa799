#include "scheduler/core/workloads/workloads.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/model/annotations.h"
#include "scheduler/core/workloads/gang.h"

namespace berth::core {
namespace {

// Tells a user's edit from Berth's own writes to the status.
bool WasEdited(const Pod& before, const Pod& after) {
  return before.annotations != after.annotations || before.labels != after.labels ||
         before.tolerations != after.tolerations || before.requests != after.requests;
}

}  // namespace

Workloads::Workloads(const Surrounds& surrounds)
    : around_(surrounds),
      context_(surrounds.context),
      sweep_(context_, surrounds.allocations, [this](const WorkloadKey& key) {
        const auto found = all_.find(key);
        return found != all_.end() && found->second.MayClaimOrphan();
      }) {}

Workload& Workloads::For(const WorkloadKey& key) {
  return all_.try_emplace(key, around_, commons_, sweep_, key).first->second;
}

Workload* Workloads::Visit(const WorkloadKey& key) {
  const auto found = all_.find(key);
  if (found == all_.end()) return nullptr;
  context_.agenda.Touch(key);
  return &found->second;
}

ManagedPod* Workloads::Visit(const PodUid& uid) {
  const auto key = key_of_.find(uid);
  return key == key_of_.end() ? nullptr : &Visit(key->second)->Pods().at(uid);
}

ManagedPod& Workloads::Add(const WorkloadKey& key, const PodPtr& pod) {
  key_of_[pod->uid] = key;
  version_of_[pod->uid] = pod->resource_version;
  context_.agenda.Touch(key);
  return For(key).Add(pod);
}

void Workloads::RemoveIfGone(PodUid uid) {
  const auto key = key_of_.find(uid);
  if (key == key_of_.end()) return;
  Workload& workload = all_.at(key->second);
  const ManagedPod& pod = workload.Pods().at(uid);
  if (!pod.Is(PodState::kGone)) return;
  if (pod.membership) commons_.gangs.Note(pod.membership->gang, uid, /*stays=*/false);
  commons_.services.Forget(uid);
  commons_.pool_lines.Forget(uid);
  workload.Remove(uid);
  key_of_.erase(key);
}

void Workloads::Observe(const PodPtr& pod) {
  if (const auto version = version_of_.find(pod->uid); version != version_of_.end()) {
    if (pod->resource_version <= version->second) return;
    version->second = pod->resource_version;
  }
  ManagedPod* managed = Visit(pod->uid);
  if (managed && pod->Ending() && !managed->Object()->Ending()) {
    all_.at(key_of_.at(pod->uid)).NoteEnd(*pod);
  }
  if (pod->node_name.empty()) {
    ObserveUnbound(managed, pod);
  } else {
    ObserveBound(managed, pod);
  }
  RemoveIfGone(pod->uid);
}

void Workloads::ObserveUnbound(ManagedPod* managed, const PodPtr& pod) {
  const auto& names = context_.config.scheduler.names;
  if (std::ranges::count(names, pod->scheduler_name) == 0 || pod->gated) return;
  // The answer to its Binding has overtaken the watch.
  if (managed && managed->Is(PodState::kBound)) return;
  // The API server binds no pod that is being deleted, so this also ends any doubt.
  if (pod->Ending()) {
    if (managed) managed->Leave();
    return;
  }
  const WorkloadKey key = WorkloadOf(context_.config, *pod);
  if (managed) {
    const WorkloadKey& old_key = key_of_.at(pod->uid);
    if (WasEdited(*managed->Object(), *pod)) {
      all_.at(old_key).Reconsider();
      commons_.pool_lines.Forget(pod->uid);
    }
    managed->ObserveUnbound(pod);
    const WorkloadKey home =
        managed->membership ? managed->membership->gang : WorkloadKey{pod->uid.value};
    if (key == home || !managed->Waits()) return;
    // A label has moved it into or out of a gang.
    managed->Leave();
    RemoveIfGone(pod->uid);
  }
  Add(key, pod);
  all_.at(key).Reconsider();
}

void Workloads::ObserveBound(ManagedPod* managed, const PodPtr& pod) {
  // What was read of the mark when the pod was first seen bound holds, whoever edits it later.
  if (managed && !managed->Object()->node_name.empty()) return managed->ObserveBound(pod, {});
  commons_.pool_lines.NoteBound(pod->uid);
  const auto mark = ReadPodMark(*pod);
  const bool ours = mark && mark->installation == context_.installation;
  if (managed && !(ours && key_of_.at(pod->uid) == mark->key)) {
    managed->Leave();
    RemoveIfGone(pod->uid);
    managed = nullptr;
  }
  const auto job = ParseJobId(ValueOf(pod->annotations, names::kJobId));
  around_.nodes.SetForeignPod(pod->uid, ours || pod->Stopped() ? std::nullopt : job);
  if (!ours) return;
  if (!managed) {
    // At start-up a pod that has stopped still has to give its job an outcome. One that Berth has
    // let go with no report from its kubelet is not taken up again.
    const bool known = version_of_.contains(pod->uid);
    if (pod->Finished() && around_.slurm.RecoveredAt() && (known || pod->Stopped())) return;
    managed = &Add(mark->key, pod);
  }
  managed->ObserveBound(pod, *mark);
}

void Workloads::Handle(const PodChanged& event) {
  context_.placement.SetPod(event.pod);
  Observe(event.pod);
}

void Workloads::Handle(const PodDeleted& event) {
  context_.placement.RemovePod(event.uid);
  if (event.last && key_of_.contains(event.uid)) Observe(event.last);
  if (ManagedPod* managed = Visit(event.uid)) {
    if (!managed->Object()->Ending()) all_.at(key_of_.at(event.uid)).NoteEnd(*managed->Object());
    managed->ObserveDeletion(event.last && event.last->node_name.empty());
    RemoveIfGone(event.uid);
  }
  around_.nodes.SetForeignPod(event.uid, std::nullopt);
  version_of_.erase(event.uid);
}

void Workloads::Handle(const JobSubmitted& event) {
  around_.allocations.Handle(event);
  const Allocation& allocation = *around_.allocations.Find(event.allocation);
  commons_.rejections.HandleSubmission(commons_.line.FinishCall(allocation.Key()), event.job);
  Workload* workload = Visit(allocation.Key());
  if (workload == nullptr) return;
  if (event.job) return workload->HandleSuccess();
  workload->HandleFailure(allocation, event.job.error());
}

void Workloads::Handle(const JobTested& event) {
  around_.allocations.Handle(event);
  const Allocation& allocation = *around_.allocations.Find(event.allocation);
  commons_.rejections.HandleSubmission(commons_.line.FinishCall(allocation.Key()), event.job);
  Workload* workload = Visit(allocation.Key());
  if (workload == nullptr) return;
  if (event.job) return workload->HandleEstimate(allocation, *event.job);
  workload->HandleFailure(allocation, {SlurmError::Kind::kRefused, event.job.error().message});
}

void Workloads::Handle(const ParentRead& event) {
  if (Workload* workload = Visit(event.asked.key)) workload->Handle(event);
}

void Workloads::Handle(const JobRetested& event) {
  commons_.rejections.HandleTest(commons_.line.FinishCall(event.key), event.job);
  Visit(event.key);
}

void Workloads::Handle(const VolumesPrepared& event) {
  if (ManagedPod* managed = Visit(event.pod)) managed->Handle(event);
}

void Workloads::Handle(const DevicesPrepared& event) {
  if (ManagedPod* managed = Visit(event.pod)) managed->Handle(event);
}

void Workloads::Observe(const ResourceClaim& claim) {
  Visit(claim.owner);
  for (const Consumer& consumer : claim.reserved_for) Visit(consumer.uid);
}

void Workloads::Handle(const BindAnswered& event) {
  const BindPod& asked = event.asked;
  const std::string job = std::to_string(asked.mark.job.value);
  if (event.result) {
    context_.Log(LogLevel::kInfo, "bound pod",
                 {{"pod", asked.pod->FullName()}, {"job", job}, {"node", asked.node}});
    context_.Ask(RecordEvent{asked.pod, false, "Scheduled",
                             fmt::format("Successfully assigned {} to {}, as Slurm job {}",
                                         asked.pod->FullName(), asked.node, job),
                             asked.mark.job});
    const Granted& granted = *asked.mark.granted;
    around_.allocations.ledger.AddWait({asked.pod->ns, granted.partition, granted.account},
                                       asked.first_seen);
  }
  if (ManagedPod* managed = Visit(asked.pod->uid)) managed->Handle(event);
}

void Workloads::Handle(const PodExplained& event) {
  const PodUid& uid = event.asked.pod->uid;
  ManagedPod* managed = Visit(uid);
  if (managed == nullptr) return;
  managed->Handle(event);
  // The watch may have called it deleted since this was read.
  if (event.now && version_of_.contains(uid)) Observe(event.now);
}

void Workloads::Handle(const PodEvicted& event) {
  const auto& [pod, job, reason, grace_period] = event.asked;
  if (event.result) {
    context_.Log(
        LogLevel::kInfo, "deleted pod",
        {{"pod", pod->FullName()}, {"job", std::to_string(job.value)}, {"reason", reason.message}});
    context_.Ask(RecordEvent{pod, true, std::string(EventReasonOf(reason.cause)), reason.message,
                             job, /*is_ending=*/true});
    if (!event.marked && event.marked.error().IsObjection()) {
      context_.ReportRefusal(pod, "set DisruptionTarget", event.marked.error().message);
    }
  }
  if (ManagedPod* managed = Visit(pod->uid)) managed->Handle(event);
}

void Workloads::Handle(const PodReplaced& event) {
  const auto& [pod, job, reason] = event.asked;
  if (event.result) {
    context_.Log(
        LogLevel::kInfo, "evicted pod",
        {{"pod", pod->FullName()}, {"job", std::to_string(job.value)}, {"reason", reason.message}});
    context_.Ask(RecordEvent{pod, false, std::string(EventReasonOf(reason.cause)), reason.message,
                             job, /*is_ending=*/true});
  }
  if (const auto refusal = commons_.services.Handle(event)) {
    context_.ReportRefusal(pod, "evict the pod ahead of its time limit", *refusal);
  }
}

void Workloads::ExpectLateBindings() {
  const auto may_be_pooled = [](const WorkloadKey& key) {
    return key.value.empty() || KindOf(key) == WorkloadKind::kPool;
  };
  if (std::ranges::none_of(around_.allocations.Keys(), may_be_pooled)) return;
  for (const auto& [key, workload] : all_) {
    for (const auto& [uid, pod] : workload.Pods()) {
      if (pod.Waits() && KindOf(key) == WorkloadKind::kLonePod) context_.late_bindings.Expect(uid);
    }
  }
}

void Workloads::ObserveList(bool first) {
  if (first) {
    for (auto& [key, workload] : all_) workload.ReleaseMembersWithJobs();
    MakeMoves();
    ExpectLateBindings();
    commons_.pieces.Inherit();
  }
  for (auto& [key, workload] : all_) {
    if (first) workload.Recover();
    workload.ObserveList();
  }
  sweep_.Advance();
  commons_.ForgetUnused();
}

void Workloads::Reconsider() {
  commons_.rejections.Clear();
  commons_.unknown_users.Clear();
  for (auto& [key, workload] : all_) workload.Reconsider();
  context_.agenda.TouchEverything();
}

// Pods then reach Slurm's queue in the order that they were made.
void Workloads::TouchOldestFirst() {
  std::vector<std::pair<Time, WorkloadKey>> by_age;
  for (const auto& [key, workload] : all_) {
    const auto& pods = workload.Pods();
    by_age.emplace_back(pods.empty() ? Time() : pods.begin()->second.Object()->created, key);
  }
  std::ranges::sort(by_age);
  context_.agenda.ForgetTouches();
  for (const auto& [created, key] : by_age) context_.agenda.Touch(key);
  for (const WorkloadKey& key : around_.allocations.Keys()) {
    if (!all_.contains(key)) context_.agenda.Touch(key);
  }
}

void Workloads::Reconcile() {
  while (true) {
    if (context_.agenda.TakeEverything()) TouchOldestFirst();
    commons_.line.Admit();
    const std::optional<WorkloadKey> key = context_.agenda.TakeNext();
    if (!key) return;
    // A workload with no pods is made only to see its allocations out.
    Workload& workload = For(*key);
    workload.Reconcile();
    auto& pods = workload.Pods();
    for (auto next = pods.begin(); next != pods.end();) {
      const auto& [uid, pod] = *next++;
      if (pod.Is(PodState::kGone)) RemoveIfGone(uid);
    }
    if (workload.IsOver()) all_.erase(*key);
    MakeMoves();
  }
}

// A pod's new workload goes next, so that its seat is not offered to another pod.
void Workloads::MakeMoves() {
  for (const auto& [uid, to] : std::exchange(commons_.moves, {})) {
    WorkloadKey& key = key_of_.at(uid);
    context_.agenda.TouchFirst(key);
    context_.agenda.TouchFirst(to);
    auto pod = all_.at(key).Pods().extract(uid);
    pod.mapped().MoveTo(to);
    For(to).Pods().insert(std::move(pod));
    if (Booking* booking = commons_.pool_lines.Find(uid)) booking->workload = to;
    key = to;
  }
}

void Workloads::CountPods(std::map<std::string_view, int>& by_activity) const {
  for (const auto& [key, workload] : all_) {
    for (const auto& [uid, pod] : workload.Pods()) ++by_activity[workload.ActivityOf(pod)];
  }
}

void Workloads::CountWaits() const {
  Ledger& ledger = around_.allocations.ledger;
  for (const auto& [key, workload] : all_) {
    for (const auto& [uid, pod] : workload.Pods()) {
      if (!pod.Waits()) continue;
      const Tenant tenant = workload.TenantOf(pod);
      ledger.AddWait(tenant, pod.FirstSeen());
      Use& use = ledger.Of(tenant);
      ++use.waiting_pods;
      use.longest_wait = std::max(use.longest_wait, context_.Now() - pod.Object()->created);
    }
  }
}

}  // namespace berth::core
