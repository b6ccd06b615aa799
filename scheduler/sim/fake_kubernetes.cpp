#include "scheduler/sim/fake_kubernetes.h"

#include <algorithm>

#include "scheduler/core/gangs/membership.h"
#include "scheduler/sim/fake_dra.h"

namespace berth::sim {
namespace {

constexpr int kKilled = 137;

}  // namespace

FakeKubernetes::FakeKubernetes(Timeline& timeline, const Site& site)
    : timeline_(timeline), site_(site) {
  for (const char* name : kNodeNames) {
    nodes[name] = {
        .name = name,
        .allocatable = {{"cpu", Quantity::Whole(kNodeSize.cpus)},
                        {"memory", Quantity::Whole(kNodeSize.memory_mib << 20)},
                        {"nvidia.com/gpu", Quantity::Whole(site.dra ? 0 : kNodeSize.gpus)},
                        {"pods", Quantity::Whole(110)}},
        .internal_ip = "10.0.0.1",
        .external_partitions = "all",
        .ready = true};
    nodes[name].labels["zone"] = nodes.size() <= 2 ? "east" : "west";
    nodes[name].labels["host"] = name;
    nodes[name].labels["site"] = "here";
    if (!site.HasSlurmd(name)) nodes[name].labels[std::string(names::kExternalNode)] = "true";
  }
}

LifePtr FakeKubernetes::Create(Pod pod) {
  if (pod.uid.value.empty()) pod.uid = {fmt::format("uid-{}", history.size())};
  pod.created = timeline_.ThisSecond();
  timeline_.Trace("kube: {} created as {}", pod.name, pod.uid.value);
  const LifePtr life = all_pods[pod.uid] = pods[pod.uid] = std::make_shared<PodLife>(PodLife{pod});
  Publish(life);
  return life;
}

LifePtr FakeKubernetes::Find(const PodUid& uid) const {
  const auto found = pods.find(uid);
  return found != pods.end() && found->second->exists ? found->second : nullptr;
}

void FakeKubernetes::Publish(const LifePtr& life) {
  life->pod.resource_version = history.size() + 1;
  if (const auto gang = core::GangOf(site_.config, life->pod)) life->gangs.insert(*gang);
  life->accounts.emplace(ValueOf(life->pod.annotations, "sunk.coreweave.com/account"));
  const PodPtr pod = std::make_shared<const Pod>(life->pod);
  history.push_back(life->exists ? core::Event(core::PodChanged{pod})
                                 : core::PodDeleted{pod->uid, pod});
  on_change();
  on_pod_change();
}

void FakeKubernetes::AtKubelet(const LifePtr& life, const std::function<void()>& work) {
  const auto backlog = backlogs_.find(life->pod.node_name);
  backlog == backlogs_.end() ? work() : backlog->second.push_back(work);
}

// As a device plugin does: with no regard for Slurm, which starts from the other end.
void FakeKubernetes::ChooseGpus(PodLife& life) const {
  std::int64_t wanted = AmountOf(life.pod.requests, kNvidiaGpu).RoundedUp();
  for (std::uint32_t index = kNodeSize.gpus; index-- > 0 && wanted > 0;) {
    const DeviceId gpu = GpuAt(life.pod.node_name, index);
    const auto has_it = [&](const auto& entry) {
      return entry.second->running && entry.second->devices.contains(gpu);
    };
    if (std::ranges::any_of(pods, has_it)) continue;
    life.devices[gpu];
    --wanted;
  }
}

void FakeKubernetes::Bind(const LifePtr& life, const std::string& node) {
  timeline_.Trace("kube: {} bound to {}, job {}", life->pod.uid.value, node,
                  life->job->job.id.value);
  life->pod.node_name = node;
  if (!site_.dra) ChooseGpus(*life);
  life->pod.unscheduled_message.clear();
  life->bound_at = timeline_.Now();
  life->came_too_late = life->job->is_forgotten;
  life->running = true;  // The kubelet may start it at any moment from now on.
  Publish(life);
  timeline_.After(timeline_.UpTo(Seconds(2)), [this, life] {
    if (!life->running || !life->exists || life->pod.Finished()) return;
    life->pod.phase = PodPhase::kRunning;
    life->pod.ready = !life->never_ready;
    Publish(life);
  });
  if (!pods_finish || !life->pod.required_anti_affinity.empty()) return;
  timeline_.After(timeline_.UpTo(Seconds(90)), [this, life] {
    if (pods_finish && !life->pod.deletion_deadline) Stop(life, timeline_.Percent(70) ? 0 : 1);
  });
}

void FakeKubernetes::Stop(const LifePtr& life, int exit_code) {
  if (!std::exchange(life->running, false)) return;
  timeline_.Trace("kube: {} stops", life->pod.uid.value);
  life->stopped_at = timeline_.Now();
  if (!life->exists) pods.erase(life->pod.uid);
  const auto report = [this, life, exit_code, exited = timeline_.ThisSecond()] {
    if (!life->exists) return;
    Pod& pod = life->pod;
    if (!pod.Finished()) pod.phase = exit_code == 0 ? PodPhase::kSucceeded : PodPhase::kFailed;
    pod.stop_reported = true;
    pod.exit_code = exit_code;
    pod.exited = exited;
    Publish(life);
    if (pod.deletion_deadline) Remove(life);
  };
  timeline_.After(timeline_.UpTo(Seconds(1)), [=, this] { AtKubelet(life, report); });
}

void FakeKubernetes::StopWithin(const LifePtr& life, Duration time) {
  AtKubelet(life, [=, this] { timeline_.After(time, [=, this] { Stop(life, kKilled); }); });
}

void FakeKubernetes::Delete(const LifePtr& life, std::optional<Seconds> grace_period) {
  Pod& pod = life->pod;
  // The API server does not wait for a pod whose phase is final.
  if (pod.Finished() && life->running) return ForceDelete(life);
  if (pod.node_name.empty() || pod.Finished()) return Remove(life);
  if (pod.deletion_deadline) return;
  timeline_.Trace("kube: {} is terminating", pod.uid.value);
  const Seconds period = grace_period.value_or(pod.grace_period);
  life->told_to_stop_at = timeline_.Now();
  pod.deletion_deadline = timeline_.Now() + period;
  Publish(life);
  StopWithin(life, life->slow_kubelet              ? kKillWait + timeline_.UpTo(Seconds(60))
                   : life->uses_whole_grace_period ? Duration(period)
                                                   : timeline_.UpTo(period + Seconds(2)));
}

std::vector<LifePtr> FakeKubernetes::PodsOf(const std::string& controller) const {
  std::vector<LifePtr> found;
  for (const auto& [uid, life] : pods) {
    const Pod& pod = life->pod;
    const bool is_its = pod.controller && pod.controller->name == controller;
    if (is_its && life->exists && !pod.Ending()) found.push_back(life);
  }
  return found;
}

int FakeKubernetes::CountReady(const std::string& controller) const {
  return std::ranges::count_if(PodsOf(controller), [](const LifePtr& it) { return it->pod.ready; });
}

void FakeKubernetes::ForceDelete(const LifePtr& life) {
  Remove(life);
  StopWithin(life, timeline_.UpTo(life->pod.grace_period + Seconds(5)));
}

void FakeKubernetes::DeclareFailed(const LifePtr& life) {
  timeline_.Trace("kube: {} is declared failed", life->pod.uid.value);
  life->pod.phase = PodPhase::kFailed;
  Publish(life);
  StopWithin(life, timeline_.UpTo(life->pod.grace_period + Seconds(2)));
}

void FakeKubernetes::SetPhase(const LifePtr& life, PodPhase phase) {
  timeline_.Trace("kube: {} gets another phase", life->pod.uid.value);
  life->pod.phase = phase;
  Publish(life);
}

void FakeKubernetes::Remove(const LifePtr& life) {
  timeline_.Trace("kube: {} removed", life->pod.uid.value);
  life->exists = false;
  life->removed_at = timeline_.Now();
  Publish(life);
  if (!life->running) pods.erase(life->pod.uid);
}

void FakeKubernetes::PublishNamespace(const Namespace& ns) {
  history.emplace_back(core::ObjectChanged{namespaces[ns.name] = ns});
  on_change();
}

void FakeKubernetes::PublishNode(const std::string& name) {
  if (removed_nodes.erase(name) > 0) restored_at[name] = timeline_.Now();
  history.emplace_back(core::ObjectChanged{nodes.at(name)});
  on_change();
}

void FakeKubernetes::SetCordon(const std::string& name, bool cordoned) {
  timeline_.Trace("kube: Node {} is {}", name, cordoned ? "cordoned" : "uncordoned");
  nodes.at(name).cordoned = cordoned;
  if (!removed_nodes.contains(name)) PublishNode(name);
}

void FakeKubernetes::RemoveNode(const std::string& name) {
  timeline_.Trace("kube: Node {} is deleted", name);
  removed_nodes.insert(name);
  for (const auto& [uid, life] : pods) life->lost_its_node |= life->pod.node_name == name;
  history.emplace_back(core::ObjectDeleted{core::ObjectDeleted::Kind::kNode, name});
  on_change();
}

void FakeKubernetes::CutOffKubelet(const std::string& node) {
  timeline_.Trace("kube: the kubelet of {} is cut off", node);
  backlogs_[node];
  nodes.at(node).ready = false;
  PublishNode(node);
}

void FakeKubernetes::ReconnectKubelet(const std::string& node) {
  timeline_.Trace("kube: the kubelet of {} is back", node);
  nodes.at(node).ready = true;
  nodes.at(node).ready_since = timeline_.ThisSecond();
  PublishNode(node);
  const auto backlog = backlogs_.extract(node);
  for (const auto& work : backlog.mapped()) work();
}

}  // namespace berth::sim
