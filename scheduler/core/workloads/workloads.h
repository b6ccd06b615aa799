#pragma once

#include <map>
#include <unordered_map>

#include "scheduler/core/workloads/workload.h"

namespace berth::core {

// Which pods are Berth's, and which workload each belongs to.
class Workloads {
 public:
  explicit Workloads(const Surrounds& surrounds);

  void Handle(const PodChanged& event);
  void Handle(const PodDeleted& event);
  void Handle(const JobSubmitted& event);
  void Handle(const JobTested& event);
  void Handle(const JobRetested& event);
  void Handle(const ParentRead& event);
  void Handle(const OwnerRead& event) { commons_.owners.Answer(event.name, event.owner); }
  void Handle(const NameLookedUp& event) { commons_.names.Answer(event.name, event.ids); }
  void Handle(const VolumesPrepared& event);
  void Handle(const DevicesPrepared& event);
  void Handle(const BindAnswered& event);
  void Handle(const PodExplained& event);
  void Handle(const PodEvicted& event);
  void Handle(const PodReplaced& event);
  void Handle(const OrphanChecked& event) { sweep_.Handle(event); }
  // After the allocations have taken in a list of jobs. `first`: the one that a recovery begins
  // with.
  void ObserveList(bool first);
  // After Placement has taken it in.
  void Observe(const ResourceClaim& claim);
  // Slurm's settings have changed.
  void Reconsider();

  // Reconciles every workload that the agenda has due.
  void Reconcile();

  std::size_t Count() const { return all_.size(); }
  void CountPods(std::map<std::string_view, int>& by_activity) const;
  // Enters each waiting pod in the ledger.
  void CountWaits() const;

 private:
  Workload& For(const WorkloadKey& key);
  // Both touch the workload that they find.
  Workload* Visit(const WorkloadKey& key);
  ManagedPod* Visit(const PodUid& uid);
  ManagedPod& Add(const WorkloadKey& key, const PodPtr& pod);
  void RemoveIfGone(PodUid uid);
  void Observe(const PodPtr& pod);
  void ObserveUnbound(ManagedPod* managed, const PodPtr& pod);
  void ObserveBound(ManagedPod* managed, const PodPtr& pod);
  void TouchOldestFirst();
  void ExpectLateBindings();
  void MakeMoves();

  const Surrounds around_;
  Context& context_;
  Commons commons_{around_};
  Sweep sweep_;
  std::unordered_map<WorkloadKey, Workload> all_;
  std::unordered_map<PodUid, WorkloadKey> key_of_;
  // The last version that was acted on, of each pod that the watch has yet to call deleted. A
  // direct read can be ahead of the watch, and must not be undone by the watch catching up.
  std::unordered_map<PodUid, std::uint64_t> version_of_;
};

}  // namespace berth::core
