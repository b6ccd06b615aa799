#pragma once

#include "scheduler/core/ordering/workload.h"

namespace berth::core {

// A pod with a job of its own. Its uid is the key, so there is never a second pod.
class OnePodWorkload : public Workload {
 public:
  using Workload::Workload;
  void Recover() override;

 protected:
  void AdvanceJob(Allocation& live) override;
  // Null once it has left.
  ManagedPod* ThePod() const { return roster.IsEmpty() ? nullptr : roster.Pods().begin()->second; }
};

}  // namespace berth::core
