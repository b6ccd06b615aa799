#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {

// Every pod that Berth is responsible for. A pod stays in its place from Add to Remove, and points
// to the workload that is to find it a seat.
class PodTable {
 public:
  using Pods = std::map<ManagedPod::Seniority, ManagedPod*>;

  explicit PodTable(const Dependencies& deps) : deps_(deps) {}

  ManagedPod& Add(const PodPtr& pod, const WorkloadKey& key, const WorkloadKey& home);
  void Remove(const ManagedPod& pod);
  // Points a pod that has no seat to another workload. That one is reconciled next, so that the
  // seat which it has in mind is not offered to another pod.
  void Assign(ManagedPod& pod, const WorkloadKey& key);
  // Has each pod whose turn has come told why it waits.
  void TellThoseDue();

  ManagedPod* Find(const PodUid& uid);
  // Oldest first. Add, Remove and Assign must not be called while going through these.
  const Pods& Of(const WorkloadKey& key) const;
  std::vector<ManagedPod*> In(const std::string& ns);
  std::vector<ManagedPod*> All();

 private:
  const Dependencies& deps_;
  std::unordered_map<PodUid, ManagedPod> pods_;
  std::unordered_map<WorkloadKey, Pods> by_workload_;
  std::unordered_map<std::string, Pods> by_namespace_;
};

}  // namespace berth::core
