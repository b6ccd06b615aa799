#pragma once

#include <memory>
#include <optional>

#include "scheduler/core/slurm_view/slurm_view.h"

namespace berth::core {

struct ParentStanding {
  bool alive = false;
  std::optional<Job> job;  // Absent if Slurm does not know it.
};

// Finds out whether the job that a workload follows is alive. A list can show that it is, but only
// a read can show that it is not.
class ParentWatch {
 public:
  ParentWatch(Context& context, const SlurmView& slurm, const WorkloadKey& key)
      : context_(context), slurm_(slurm), key_(key) {}

  // Empty until a read is answered; each answer serves once. A job with that id that was submitted
  // after `submitted_by` is another job.
  std::optional<ParentStanding> Look(JobId id, std::optional<Time> submitted_by);
  void Handle(const ParentRead& event);
  // Has the workload reconciled if the parent, last seen alive, is not so in the latest list, or
  // has another end there.
  void ObserveList();

 private:
  bool IsAlive(const Job* job) const;

  Context& context_;
  const SlurmView& slurm_;
  const WorkloadKey& key_;
  JobId last_seen_alive_;
  std::optional<Time> last_seen_end_;
  std::optional<Time> submitted_by_;
  Call read_;
  std::unique_ptr<ParentRead> answer_;
};

}  // namespace berth::core
