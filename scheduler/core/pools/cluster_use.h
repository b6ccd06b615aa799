#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "scheduler/core/slurm_view/slurm_view.h"

namespace berth::core {

// What Slurm's jobs hold and wait for, by the last list. Each list is gone through at most once.
class ClusterUse {
 public:
  explicit ClusterUse(const SlurmView& slurm) : slurm_(slurm) {}

  Portion HeldOn(const std::string& node);
  bool AreGpusHeldOn(const std::string& node);
  // Whether a pending job may gain from the end of `running`, which is on `node`.
  bool AnyWaitsFor(const Job& running, const SlurmNode& node);

 private:
  void Refresh();

  const SlurmView& slurm_;
  Ticket list_ = 0;
  std::unordered_map<std::string, Portion> held_;
  std::set<std::string> wanted_partitions_;
  std::set<std::string> with_gpu_jobs_;
  std::set<std::uint32_t> users_at_limit_;
  std::set<std::string> accounts_at_limit_;
};

// What a job keeps from others on each of its nodes.
Portion HeldBy(const Job& job);

}  // namespace berth::core
