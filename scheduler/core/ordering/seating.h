#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/ordering/grant_judge.h"

namespace berth::core {

inline constexpr Seconds kQuietStart{2};  // A start that takes less needs no explaining.

// The seat that a pod is meant to get.
struct Assignment {
  ManagedPod* pod = nullptr;
  std::string slurm_node;
  const JobRequest* request = nullptr;
  std::optional<Part> part;
  std::uint32_t rank = 0;
};

// Takes pods from a job that Slurm has started to where they may be bound. Each Await function
// returns true while they have to wait.
class Seating {
 public:
  Seating(const Dependencies& deps, const Roster& roster, Wait& wait, JobSeeker& seeker)
      : deps_(deps), roster_(roster), wait_(wait), seeker_(seeker) {}

  // Until Berth knows that the job still runs, and which devices it has.
  bool AwaitFacts(Allocation& allocation);
  // Until no pod that was force-deleted while Berth was away can still be on the job.
  bool AwaitUnseenPods(const Allocation& allocation);
  // Whether the job has no pod yet, and is what all of its pods need. If it is not, it is given
  // back.
  bool AcceptsNew(Allocation& allocation);
  // Reserves the seats of a job's first pods. Returns true when all of them may be bound.
  bool PrepareTogether(Allocation& allocation, const std::vector<Assignment>& assignments);
  // Says what a job that is not ready waits for, and gives it back if that takes too long.
  void AwaitReadiness(Allocation& allocation);
  void SayStarting(const Allocation& allocation, const std::string& why);

  void ReconcileAtNextList() { awaits_list_ = true; }
  void ObserveList();

 private:
  bool AwaitDevices(Allocation& allocation);
  bool AwaitNativeGpuJobs(const Allocation& allocation);

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  const Roster& roster_;
  Wait& wait_;
  JobSeeker& seeker_;
  bool awaits_list_ = false;
};

}  // namespace berth::core
