#include "scheduler/core/publisher.h"

#include <algorithm>
#include <unordered_map>

#include "bridge/policy/text.h"

namespace berth::core {
namespace {

// A count visits every pod and job.
constexpr Seconds kBetweenCounts{5};
// Publishing gets no answer, so it is repeated in case it was lost.
constexpr Seconds kRepublishAfter{30};

// A list does not say how a job's amounts are divided among its nodes, so they are taken as equal.
std::unordered_map<std::string_view, Tres> HeldByNode(const std::vector<Job>& jobs) {
  std::unordered_map<std::string_view, Tres> held;
  for (const Job& job : jobs) {
    const bool is_suspended = job.state == JobState::kSuspended;
    if (job.state != JobState::kRunning && !is_suspended && !job.completing) continue;
    const std::size_t count = std::max<std::size_t>(job.node_count, job.nodes.size());
    for (std::size_t place = 0; place < job.nodes.size(); ++place) {
      const auto share = [&](std::uint64_t all) { return (all + place) / count; };
      held[job.nodes[place]] += {is_suspended ? 0 : share(job.total.cpus),
                                 share(job.total.memory_mib), share(job.total.gpus)};
    }
  }
  return held;
}

struct PartitionSums {
  Tres total;
  Tres in_service;
  Tres held;

  Tres Free() const {
    const auto left = [](std::uint64_t all, std::uint64_t used) {
      return all - std::min(all, used);
    };
    return {left(in_service.cpus, held.cpus), left(in_service.memory_mib, held.memory_mib),
            left(in_service.gpus, held.gpus)};
  }
};

std::map<std::string_view, PartitionSums> SumByPartition(const std::vector<SlurmNode>& nodes,
                                                         const std::vector<Job>& jobs) {
  auto held = HeldByNode(jobs);
  std::map<std::string_view, PartitionSums> sums;
  for (const SlurmNode& node : nodes) {
    const Tres size{node.cpus, node.memory_mib, node.gpus};
    for (const std::string& partition : node.partitions) {
      PartitionSums& sum = sums[partition];
      sum.total += size;
      if (node.drained || node.down || node.invalid) continue;
      sum.in_service += size;
      sum.held += held[node.name];
    }
  }
  return sums;
}

}  // namespace

void Publisher::Advance(const std::vector<SlurmNode>& nodes) {
  const SlurmView& slurm = deps_.slurm;
  PublishStatus status{*slurm.Settings(), slurm.Kind(), published_.partitions, deps_.context.sizes};
  status.settings.kill_wait = slurm.KillWait();
  status.settings.default_partition = slurm.CertainDefaultPartition();
  // New settings may hide what the last overview shows.
  if (TryCount() || status != published_) status.partitions = SurveyPartitions(nodes);

  const Time now = deps_.context.Now();
  if (status == published_ && now < published_at_ + kRepublishAfter) return;
  published_at_ = now;
  published_ = status;
  deps_.context.Ask(std::move(status));
}

bool Publisher::TryCount() {
  const Time now = deps_.context.Now();
  if (!deps_.slurm.RecoveredAt() || (counted_at_ && now < *counted_at_ + kBetweenCounts)) {
    return false;
  }
  counted_at_ = now;
  workloads_.CountWaits();
  CountUse count{deps_.allocations.CloseLedger()};
  waiting_pods_.clear();
  for (const auto& [tenant, use] : count.by_tenant) {
    for (const std::string& name : text::Split(tenant.partition)) {
      waiting_pods_[name] += use.waiting_pods;
    }
  }
  deps_.context.Ask(std::move(count));
  return true;
}

// Every user of Kubernetes can read this, so it has only what Slurm shows to every one of its own.
PartitionsOverview Publisher::SurveyPartitions(const std::vector<SlurmNode>& nodes) const {
  const SlurmSettings& settings = *deps_.slurm.Settings();
  PartitionsOverview overview{.is_private = settings.hides_partitions};
  if (overview.is_private || !counted_at_) return overview;
  auto sums = SumByPartition(nodes, deps_.slurm.Jobs());
  const std::vector<std::string>& allowed = deps_.context.config.partition_allowlist;
  for (const SlurmPartition& partition : settings.partitions) {
    if (partition.hidden || !(allowed.empty() || text::Contains(allowed, partition.name))) continue;
    PartitionRoom& room = overview.items.emplace_back(
        PartitionRoom{partition.name, partition.up,
                      partition.default_minutes ? partition.default_minutes : partition.max_minutes,
                      partition.max_minutes});
    if (!settings.hides_nodes) {
      room.total = sums[partition.name].total;
      room.free = sums[partition.name].Free();
    }
    const auto waiting = waiting_pods_.find(partition.name);
    if (!settings.hides_jobs)
      room.waiting_pods = waiting == waiting_pods_.end() ? 0 : waiting->second;
  }
  return overview;
}

}  // namespace berth::core
