#pragma once

#include "scheduler/core/ordering/job_seeker.h"

namespace berth::core {

// Plugins and operators may change an order, so a job is judged by what Slurm says that it has.
class GrantJudge {
 public:
  GrantJudge(const Dependencies& deps, const Roster& roster, JobSeeker& seeker)
      : deps_(deps), roster_(roster), seeker_(seeker) {}

  // Each gives back a job that is not what its pods need, and returns whether it may go on.
  bool AcceptsGrant(Allocation& allocation);
  // Only its partition, account, QOS and reservation, which a queued job has too.
  bool AcceptsTerms(Allocation& allocation);

 private:
  // Of one component.
  bool AcceptsSize(Allocation& allocation, const Job& job, const Order& order);

  const Dependencies& deps_;
  const Roster& roster_;
  JobSeeker& seeker_;
};

}  // namespace berth::core
