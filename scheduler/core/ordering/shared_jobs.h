#pragma once

#include "scheduler/core/ordering/wait.h"
#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {

// Where a pod may get a seat, in place of a job of its own.
class SharedJobs {
 public:
  virtual ~SharedJobs() = default;

  // Returns false if the order is not for such a seat. Otherwise the pod is assigned to the
  // workload that will seat it, or `wait` is woken when it may be.
  virtual bool Take(ManagedPod& pod, Order& order, Wait& wait) = 0;
  // The pod no longer waits for a seat, and so must not hold up those behind it.
  virtual void Forget(const PodUid& uid) = 0;
};

}  // namespace berth::core
