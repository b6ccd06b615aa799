#pragma once

#include <string_view>

#include "scheduler/core/ordering/edits.h"
#include "scheduler/core/ordering/extension.h"
#include "scheduler/core/ordering/queueing.h"
#include "scheduler/core/ordering/seating.h"

namespace berth::core {

// Pods that are placed together, on one job at a time. Each kind of workload adds its own rules, by
// the virtual functions.
class Workload {
 public:
  Workload(SharedOrdering& shared, WorkloadKey key, OrderSizer* sizer = nullptr);
  Workload(const Workload&) = delete;
  virtual ~Workload() = default;

  // Looks at the state and asks for whatever is missing, so it is safe to call at any time.
  void Reconcile();
  // If this is false, it is touched again when its rest is over.
  bool TryWake();
  // Settles what was pending when the last leader went.
  virtual void Recover();
  // Whether it has nothing left to remember.
  virtual bool IsOver() const { return roster.IsEmpty(); }

  // What the pod is doing, as the metrics name it.
  std::string_view ActivityOf(const ManagedPod& pod) const;
  Tenant TenantOf(const ManagedPod& waiting) const;

  const Roster roster;
  Wait wait;
  Planner planner;
  JobSeeker seeker;
  Seating seating;
  Edits edits;
  Extension extension;

 protected:
  // Reconcile calls these in turn: after the pods have moved on;
  virtual void ObservePods() {}
  // while there is a job that is queued or runs;
  virtual void AdvanceJob(Allocation& live) = 0;
  // and after the jobs that nobody needs have been ended.
  virtual void SeekJob() = 0;

  // How long it may go unreconciled after a reconcile, so that several events share the next.
  virtual Duration Rest() const { return Duration(0); }
  // The pod is leaving its job ahead of the time limit, or for maintenance.
  virtual void ObserveReplacement(ManagedPod& /*pod*/, const Reason& /*reason*/) {}
  virtual const ReasonPtr& ReasonFor(const ManagedPod& /*pod*/) const { return wait.Words(); }

  // For a job that is for certain pods. Gives it back if they no longer want it or may no longer
  // have it, and looks after it in the queue. Returns whether it has nodes, and pods wait for them.
  bool AdvanceToSeating(Allocation& live);

  SharedOrdering& shared_;
  const Dependencies& deps_ = shared_.deps;
  Context& context_ = deps_.context;
  Queueing queueing_{deps_, roster, wait, planner, seeker};

 private:
  bool AnyPodWaits() const;
  void AdvancePods();
  void EvictIfCancelledMeanwhile(ManagedPod& pod);
  void UndoPreparations();
  void Explain();

  Time woken_at_;
};

}  // namespace berth::core
