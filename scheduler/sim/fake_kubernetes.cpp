#include "scheduler/sim/fake_kubernetes.h"

namespace berth::sim {

LifePtr FakeKubernetes::Create(Pod pod) {
  pod.uid = {fmt::format("uid-{}", history.size())};
  pod.created = std::chrono::floor<Seconds>(timeline_.Now());
  timeline_.Trace("kube: {} created as {}", pod.name, pod.uid.value);
  const LifePtr life = pods[pod.uid] = std::make_shared<PodLife>(PodLife{pod});
  Publish(life);
  return life;
}

LifePtr FakeKubernetes::Find(const PodUid& uid) const {
  const auto found = pods.find(uid);
  return found != pods.end() && found->second->exists ? found->second : nullptr;
}

void FakeKubernetes::Publish(const LifePtr& life) {
  life->pod.resource_version = history.size() + 1;
  history.push_back({std::make_shared<const Pod>(life->pod), !life->exists});
  on_change();
}

void FakeKubernetes::Bind(const LifePtr& life, const std::string& node) {
  timeline_.Trace("kube: {} bound to {}, job {}", life->pod.uid.value, node,
                  life->job->job.id.value);
  life->pod.node_name = node;
  life->pod.unscheduled_message.clear();
  life->running = true;  // The kubelet may start it at any moment from now on.
  Publish(life);
  timeline_.After(timeline_.UpTo(Seconds(2)), [this, life] {
    if (!life->running || !life->exists) return;
    life->pod.phase = PodPhase::kRunning;
    Publish(life);
  });
  timeline_.After(timeline_.UpTo(Seconds(90)), [this, life] {
    if (life->pod.deletion_deadline) return;
    Stop(life, timeline_.Percent(70) ? PodPhase::kSucceeded : PodPhase::kFailed);
  });
}

void FakeKubernetes::Stop(const LifePtr& life, PodPhase phase) {
  if (!std::exchange(life->running, false)) return;
  timeline_.Trace("kube: {} stops", life->pod.uid.value);
  if (!life->exists) pods.erase(life->pod.uid);
  timeline_.After(timeline_.UpTo(Seconds(1)), [this, life, phase] {
    if (!life->exists) return;
    life->pod.phase = phase;
    Publish(life);
    if (life->pod.deletion_deadline) Remove(life);
  });
}

void FakeKubernetes::Delete(const LifePtr& life) {
  Pod& pod = life->pod;
  if (pod.node_name.empty() || pod.Finished()) return Remove(life);
  if (pod.deletion_deadline) return;
  timeline_.Trace("kube: {} is terminating", pod.uid.value);
  pod.deletion_deadline = timeline_.Now() + pod.grace_period;
  Publish(life);
  const Duration time_to_stop = life->slow_kubelet ? kKillWait + timeline_.UpTo(Seconds(60))
                                                   : timeline_.UpTo(pod.grace_period + Seconds(2));
  timeline_.After(time_to_stop, [this, life] { Stop(life, PodPhase::kFailed); });
}

void FakeKubernetes::ForceDelete(const LifePtr& life) {
  Remove(life);
  timeline_.After(timeline_.UpTo(life->pod.grace_period + Seconds(5)),
                  [this, life] { Stop(life, PodPhase::kFailed); });
}

void FakeKubernetes::Remove(const LifePtr& life) {
  timeline_.Trace("kube: {} removed", life->pod.uid.value);
  life->exists = false;
  Publish(life);
  if (!life->running) pods.erase(life->pod.uid);
}

}  // namespace berth::sim
