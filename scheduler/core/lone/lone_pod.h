#pragma once

#include "scheduler/core/ordering/one_pod_workload.h"
#include "scheduler/core/ordering/shared_jobs.h"

namespace berth::core {

// A pod that needs no other. Only its plan tells whether it may share a job, so those that do begin
// here too.
class LonePod final : public OnePodWorkload {
 public:
  LonePod(SharedOrdering& shared, WorkloadKey key, SharedJobs& shared_jobs)
      : OnePodWorkload(shared, std::move(key)), shared_jobs_(shared_jobs) {}

 private:
  void ObservePods() override;
  void SeekJob() override;

  SharedJobs& shared_jobs_;
};

}  // namespace berth::core
