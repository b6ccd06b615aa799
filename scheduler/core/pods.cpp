#include <fmt/format.h>

#include <algorithm>

#include "bridge/model/annotations.h"
#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

using Stage = Tenant::Stage;

bool NamesBerth(const State& s, const Pod& pod) {
  const auto& names = s.config.scheduler.names;
  return std::find(names.begin(), names.end(), pod.scheduler_name) != names.end();
}

// Tells a user's edit from Berth's own writes to the status.
bool WasEdited(const Pod& before, const Pod& after) {
  return before.annotations != after.annotations || before.labels != after.labels ||
         before.tolerations != after.tolerations || before.requests != after.requests;
}

Workload& WorkloadFor(State& s, const Tenant& tenant) {
  return s.workloads.at(s.workload_of.at(tenant.pod->uid));
}

Tenant& AddTenant(State& s, const WorkloadKey& key, const PodPtr& pod) {
  Workload& w = s.workloads[key];
  w.key = key;
  if (w.tenants.empty()) w.pod_name = pod->FullName();
  s.workload_of[pod->uid] = key;
  s.Touch(key);
  return w.tenants[pod->uid] = Tenant{.pod = pod, .first_seen = s.now};
}

void Reconsider(Workload& w) {
  w.backoff.Interrupt();
  w.owner.reset();
  w.parent.reset();
  if (w.intake == Workload::Intake::kObserved) w.intake = Workload::Intake::kIdle;
}

void ObserveUnbound(State& s, Tenant* tenant, const PodPtr& pod) {
  if (!NamesBerth(s, *pod) || pod->gated) return;
  // The API server binds no pod that is being deleted, so this also ends any doubt.
  if (pod->deletion_deadline || pod->Finished()) {
    if (tenant == nullptr) return;
    tenant->pod = pod;
    RemoveTenant(s, WorkloadFor(s, *tenant), pod->uid);
    return;
  }
  const WorkloadKey key = WorkloadOf(s.config, *pod);
  if (tenant != nullptr) {
    Workload& w = WorkloadFor(s, *tenant);
    if (WasEdited(*tenant->pod, *pod)) Reconsider(w);
    tenant->pod = pod;
    if (tenant->stage == Stage::kInDoubt && pod->resource_version > tenant->offered_version) {
      tenant->stage = Stage::kWaiting;
    }
    s.Touch(w.key);
    if (key == w.key || tenant->MayRun() || tenant->eviction) return;
    RemoveTenant(s, w, pod->uid);  // A label has moved it into or out of a gang.
  }
  AddTenant(s, key, pod);
  Reconsider(s.workloads.at(key));
}

// A pod bound by this Berth, or by one before it.
void Seat(State& s, Tenant& tenant, const PodMark& mark) {
  Workload& w = WorkloadFor(s, tenant);
  tenant.stage = Stage::kBound;
  tenant.job = mark.job;
  tenant.slurm_node = mark.slurm_node;
  tenant.node = tenant.pod->node_name;
  const auto [entry, is_new] = w.placeholders.try_emplace(mark.job);
  Placeholder& p = entry->second;
  if (is_new) {
    p.identity = {mark.job, s.installation, w.key};
    p.look_wanted = s.recovered_at.has_value();
    ForgetOrphan(s, mark.job, w.key);
  }
  p.served = true;
  s.placement.Occupy(tenant.pod, p.request ? &*p.request : nullptr, tenant.slurm_node, tenant.node);
}

void ObserveResize(State& s, Tenant& tenant, const Pod& before) {
  const Placeholder* p = s.Find(s.workload_of.at(before.uid), tenant.job);
  if (p == nullptr || before.requests == tenant.pod->requests) return;
  s.placement.Occupy(tenant.pod, p->request ? &*p->request : nullptr, tenant.slurm_node,
                     tenant.node);
  if (p->phase == Placeholder::Phase::kReady && !tenant.eviction && !Covers(*p, *tenant.pod)) {
    tenant.eviction = Notice{
        "ResizedBeyondPlaceholder",
        fmt::format("The pod was resized beyond what Slurm job {} reserves, which cannot grow. "
                    "Create a new pod with the larger requests",
                    tenant.job.value)};
  }
}

void ObserveBound(State& s, Tenant* tenant, const PodPtr& pod) {
  if (tenant != nullptr && tenant->stage >= Stage::kBound) {
    const PodPtr before = std::exchange(tenant->pod, pod);
    ObserveResize(s, *tenant, *before);
    s.Touch(s.workload_of.at(pod->uid));
    return;
  }
  const auto mark = ReadPodMark(*pod);
  const bool ours = mark && mark->installation == s.installation && !s.config.observe;
  if (tenant != nullptr && !(ours && s.workload_of.at(pod->uid) == mark->key)) {
    tenant->pod = pod;
    RemoveTenant(s, WorkloadFor(s, *tenant), pod->uid);
    tenant = nullptr;
  }
  if (!ours) {
    const auto job = ParseJobId(ValueOf(pod->annotations, names::kJobId));
    if (job && !pod->Finished()) s.foreign_jobs[pod->uid] = *job;
    return;
  }
  // At start-up a finished pod still has to give its job an outcome.
  if (tenant == nullptr && pod->Finished() && s.recovered_at) return;
  if (tenant == nullptr) tenant = &AddTenant(s, mark->key, pod);
  tenant->pod = pod;
  Seat(s, *tenant, *mark);
  s.Touch(mark->key);
}

}  // namespace

void ObservePod(State& s, const PodPtr& pod) {
  Tenant* tenant = s.Find(pod->uid);
  if (tenant != nullptr && pod->resource_version < tenant->pod->resource_version) return;
  if (!pod->node_name.empty()) {
    ObserveBound(s, tenant, pod);
  } else if (tenant == nullptr || tenant->stage < Stage::kBound) {
    ObserveUnbound(s, tenant, pod);
  }
}

void Handle(State& s, const PodChanged& event) {
  const Pod& pod = *event.pod;
  s.placement.SetPod(event.pod);
  // A direct read can be ahead of the watch, and must not be undone by the watch catching up.
  const auto left = s.departed.find(pod.uid);
  if (left != s.departed.end()) {
    if (pod.resource_version <= left->second) return;
    s.departed.erase(left);
  }
  s.foreign_jobs.erase(pod.uid);
  ObservePod(s, event.pod);
}

void Handle(State& s, const PodDeleted& event) {
  s.placement.RemovePod(event.uid);
  if (event.last && s.Find(event.uid) != nullptr) ObservePod(s, event.last);
  s.foreign_jobs.erase(event.uid);
  if (Tenant* tenant = s.Find(event.uid)) {
    Workload& w = WorkloadFor(s, *tenant);
    const bool never_bound = event.last ? event.last->node_name.empty() : !tenant->MayRun();
    tenant->deleted = true;
    if (never_bound) {
      RemoveTenant(s, w, event.uid);
    } else if (!tenant->pod->Finished() && tenant->stage != Stage::kLingering) {
      // The kubelet reports a final phase before it lets a pod go. Somebody did not wait for it.
      tenant->stage = Stage::kLingering;
      tenant->lingers_until = s.now + tenant->pod->grace_period + kForceDeleteMargin;
      if (Placeholder* p = s.Find(w.key, tenant->job)) p->served = true;
      s.Report("pod deleted before it was seen to stop; keeping its placeholder", w, tenant->job,
               {{"pod", tenant->pod->FullName()}, {"until", FormatTime(tenant->lingers_until)}});
    }
    s.Touch(w.key);
  }
  s.departed.erase(event.uid);
}

void Unseat(State& s, Tenant& tenant) {
  s.placement.Vacate(tenant.pod->uid);
  if (std::exchange(tenant.stuck, false))
    s.nodes.at(tenant.slurm_node).stuck.erase(tenant.pod->uid);
  tenant.slurm_node.clear();
  tenant.node.clear();
}

void RemoveTenant(State& s, Workload& w, PodUid uid) {
  Tenant& tenant = w.tenants.at(uid);
  if (!tenant.deleted) s.departed[uid] = tenant.pod->resource_version;
  Unseat(s, tenant);
  s.workload_of.erase(uid);
  w.tenants.erase(uid);
  s.Touch(w.key);
}

std::vector<Tenant*> WaitingTenants(Workload& w) {
  std::vector<Tenant*> waiting;
  for (auto& [uid, tenant] : w.tenants) {
    if (tenant.stage == Stage::kWaiting && !tenant.eviction) waiting.push_back(&tenant);
  }
  std::sort(waiting.begin(), waiting.end(), [](const Tenant* a, const Tenant* b) {
    return std::pair(RankOf(*a->pod), std::string_view(a->pod->name)) <
           std::pair(RankOf(*b->pod), std::string_view(b->pod->name));
  });
  return waiting;
}

}  // namespace berth::core
