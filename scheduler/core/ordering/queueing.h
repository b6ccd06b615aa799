#pragma once

#include <optional>

#include "scheduler/core/ordering/grant_judge.h"

namespace berth::core {

// Looks after a job that waits in Slurm's queue.
class Queueing {
 public:
  Queueing(const Dependencies& deps, const Roster& roster, Wait& wait, Planner& planner,
           JobSeeker& seeker)
      : deps_(deps), roster_(roster), wait_(wait), planner_(planner), seeker_(seeker) {}

  // Gives back a job that its pods could not use. Returns whether Advance may follow.
  bool Confirm(Allocation& queued);
  // Keeps its excluded nodes up to date, and says why it waits.
  void Advance(Allocation& queued);

 private:
  bool UpdateExclusions(Allocation& queued, const std::vector<Demand>& demands);
  bool UpdateCutoff(Allocation& queued, const Feasibility& feasible);
  bool IsCrowdedOutByParent(const Allocation& allocation, const JobRequest& request) const;

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  const Roster& roster_;
  Wait& wait_;
  Planner& planner_;
  JobSeeker& seeker_;
  std::optional<Time> unplaceable_since_;
};

}  // namespace berth::core
