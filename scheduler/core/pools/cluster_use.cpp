#include "scheduler/core/pools/cluster_use.h"

#include <algorithm>

#include "bridge/policy/text.h"

namespace berth::core {

Portion HeldBy(const Job& job) {
  Portion held = Portion::Of(job.per_node);
  if (job.per_node.memory_mib == 0) held.bytes = 0;
  return held;
}

void ClusterUse::Refresh() {
  if (std::exchange(list_, slurm_.ListTicket()) == slurm_.ListTicket()) return;
  held_.clear();
  with_gpu_jobs_.clear();
  wanted_partitions_.clear();
  users_at_limit_.clear();
  accounts_at_limit_.clear();
  for (const Job& job : slurm_.Jobs()) {
    if (job.state == JobState::kRunning || job.completing) {
      for (const std::string& node : job.nodes) held_[node] = held_[node] + HeldBy(job);
      if (job.per_node.gpus > 0 || job.shares_gpus)
        with_gpu_jobs_.insert(job.nodes.begin(), job.nodes.end());
    } else if (job.state == JobState::kPending && job.hindrance.WaitsForNodes()) {
      for (std::string& name : text::Split(job.partition))
        wanted_partitions_.insert(std::move(name));
    } else if (job.state == JobState::kPending && job.hindrance.is_shared_limit) {
      users_at_limit_.insert(job.user_id);
      if (!job.account.empty()) accounts_at_limit_.insert(job.account);
    }
  }
}

Portion ClusterUse::HeldOn(const std::string& node) {
  Refresh();
  const auto found = held_.find(node);
  return found == held_.end() ? Portion() : found->second;
}

bool ClusterUse::AreGpusHeldOn(const std::string& node) {
  Refresh();
  return with_gpu_jobs_.contains(node);
}

bool ClusterUse::AnyWaitsFor(const Job& running, const SlurmNode& node) {
  Refresh();
  return users_at_limit_.contains(running.user_id) ||
         accounts_at_limit_.contains(running.account) ||
         std::ranges::any_of(node.partitions, [&](const std::string& partition) {
           return wanted_partitions_.contains(partition);
         });
}

}  // namespace berth::core
