#include "scheduler/core/pods/pod_table.h"

#include <algorithm>

namespace berth::core {
namespace {

void DropFrom(auto& index, const auto& key, const ManagedPod& pod) {
  const auto entry = index.find(key);
  entry->second.erase(pod.Arrival());
  if (entry->second.empty()) index.erase(entry);
}

}  // namespace

ManagedPod& PodTable::Add(const PodPtr& pod, const WorkloadKey& key, const WorkloadKey& home) {
  ManagedPod& added = pods_.try_emplace(pod->uid, deps_, pod, key, home).first->second;
  by_workload_[key][added.Arrival()] = by_namespace_[pod->ns][added.Arrival()] = &added;
  deps_.context.agenda.Touch(key);
  return added;
}

void PodTable::Remove(const ManagedPod& pod) {
  DropFrom(by_workload_, pod.Key(), pod);
  DropFrom(by_namespace_, pod.Object()->ns, pod);
  deps_.explanations.due.Cancel(pod.Uid());
  pods_.erase(pods_.find(pod.Uid()));
}

void PodTable::Assign(ManagedPod& pod, const WorkloadKey& key) {
  pod.Unprepare();
  deps_.context.agenda.TouchFirst(pod.Key());
  deps_.context.agenda.TouchFirst(key);
  DropFrom(by_workload_, pod.Key(), pod);
  pod.key_ = key;
  by_workload_[key][pod.Arrival()] = &pod;
}

void PodTable::TellThoseDue() {
  while (const auto uid = deps_.explanations.due.TakeDue(deps_.context.Now()))
    pods_.at(*uid).Tell();
}

ManagedPod* PodTable::Find(const PodUid& uid) {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : &found->second;
}

const PodTable::Pods& PodTable::Of(const WorkloadKey& key) const {
  static const auto* const none = new Pods();
  const auto found = by_workload_.find(key);
  return found == by_workload_.end() ? *none : found->second;
}

std::vector<ManagedPod*> PodTable::In(const std::string& ns) {
  std::vector<ManagedPod*> pods;
  if (const auto found = by_namespace_.find(ns); found != by_namespace_.end()) {
    for (const auto& [arrival, pod] : found->second) pods.push_back(pod);
  }
  return pods;
}

std::vector<ManagedPod*> PodTable::All() {
  std::vector<ManagedPod*> pods;
  pods.reserve(pods_.size());
  for (auto& [uid, pod] : pods_) pods.push_back(&pod);
  return pods;
}

}  // namespace berth::core
