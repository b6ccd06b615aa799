#pragma once

#include <optional>
#include <vector>

#include "bridge/policy/owners.h"
#include "scheduler/core/ordering/parent_watch.h"
#include "scheduler/core/ordering/shared_ordering.h"
#include "scheduler/core/ordering/wait.h"
#include "scheduler/core/pods/roster.h"

namespace berth::core {

// Adds a pod to those that an order is for. Its request is left to the caller.
void AddTo(Order& order, const PodPtr& pod);

// Gathers the facts that policy needs, and makes a workload's pods into an order. Where a result is
// empty, a read is pending or the Wait says why.
class Planner {
 public:
  // An order that has no pods and no request yet, and the job that they follow, if any.
  struct Draft {
    Order order;
    std::optional<Job> parent;
  };
  struct Planned {
    Order order;
    Plan plan;
  };

  Planner(SharedOrdering& shared, const Roster& roster, Wait& wait)
      : shared_(shared), roster_(roster), wait_(wait) {}

  // The first of `pods` speaks for all.
  std::optional<Draft> Begin(const std::vector<ManagedPod*>& pods);
  std::optional<Result<Plan>> PlanFor(ManagedPod& pod, const Job* parent);
  // Returns true until the pod has the limits that its plan needs. It gets no job or seat before.
  bool AwaitLimits(ManagedPod& member, const Plan& plan);
  // For a job of its own.
  std::optional<Planned> PlanAlone(ManagedPod& pod);
  std::optional<Result<Owner>> LookAtOwner(const OwnerName& name);
  // Not if the pod that it was for has gone meanwhile.
  bool AwaitsRead() const { return awaits_read_ && roster_.Any(&ManagedPod::Waits); }

  // Ends a job whose parent has ended. Returns whether it may go on.
  bool ConfirmParent(Allocation& allocation);

  void ObserveList() { parent_.ObserveList(); }
  void Handle(const ParentRead& event) { parent_.Handle(event); }
  bool MayChooseLimit() const { return !implied_limit_refused_; }
  // Berth may have chosen a time limit, from a deadline, a parent's end or a reservation, that a
  // QOS or an account does not allow. Returns whether it is so, in which case the next order has
  // none.
  bool DropImpliedLimit(const JobRequest& request, const Hindrance& hindrance);

 private:
  struct Lineage {
    std::vector<PodOwner> owners;
    std::vector<std::string> warnings;  // Of those that could not be read.
  };

  std::optional<Lineage> LookAtLineage(const Pod& pod);
  bool AwaitNamespace(const Pod& pod);
  void AwaitDevices(const ManagedPod& pod, const DeviceProblem& problem);
  void RefuseForParent(JobId id, const ParentStanding& standing);

  SharedOrdering& shared_;
  Context& context_ = shared_.deps.context;
  const SlurmView& slurm_ = shared_.deps.slurm;
  const Roster& roster_;
  Wait& wait_;
  ParentWatch parent_{context_, slurm_, roster_.Key()};
  bool awaits_read_ = false;
  bool implied_limit_refused_ = false;
};

}  // namespace berth::core
