#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "scheduler/core/workloads/kinds.h"

namespace berth::core {

// Every workload, by its key. It hands each the answers that are meant for it.
class Workloads {
 public:
  Workloads(const Dependencies& deps, PodTable& pods);

  void Handle(const JobSubmitted& event);
  void Handle(const JobTested& event);
  void Handle(const JobRetested& event);
  void Handle(const ParentRead& event);
  void Handle(const OwnerRead& event) { shared_.owners.Answer(event.name, event.owner); }
  void Handle(const NameLookedUp& event) { shared_.directory.Answer(event.name, event.ids); }
  void Handle(const LoanMarked& event) { loans_.Handle(event); }
  void Handle(const JobExtended& event);
  void Handle(const PodReplaced& event);
  void Handle(const OrphansChecked& event) { sweep_.Handle(event); }
  // After the allocations have taken in a list of jobs. `first`: the one that a recovery begins
  // with.
  void ObserveList(bool first);
  // Slurm's settings have changed.
  void Reconsider();

  // What has become of a pod: it is new or has been edited, or its namespace has;
  void Reconsider(const ManagedPod& pod);
  void ObserveEditOf(const ManagedPod& pod);
  void ObserveNamespaceOf(const ManagedPod& pod);
  // it has been bound; it has finished or been deleted; and it has left for good.
  void NoteBound(const PodUid& uid) { pools_.lines.NoteBound(uid); }
  void NoteEnd(const ManagedPod& pod, const Pod& object) { For(pod.Key()).seeker.NoteEnd(object); }
  void Remove(const ManagedPod& pod);

  // Reconciles the next workload that the agenda has due, if there is one, and returns its key.
  std::optional<WorkloadKey> ReconcileNext();

  std::size_t Count() const { return all_.size(); }
  void CountPods(std::map<std::string_view, int>& by_activity) const;
  // Enters each waiting pod in the ledger.
  void CountWaits() const;

 private:
  Workload& For(const WorkloadKey& key);
  // Touches the workload that it finds.
  Workload* Visit(const WorkloadKey& key);
  void DropIfOver(const WorkloadKey& key);
  void Recover();
  void TouchOldestFirst();

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  PodTable& pods_;
  Sweep sweep_;
  SharedOrdering shared_{deps_, pods_, sweep_};
  GangRolls gangs_;
  Pools pools_{shared_};
  Loans loans_{shared_, pools_};
  std::unordered_map<WorkloadKey, std::unique_ptr<Workload>> all_;
};

}  // namespace berth::core
