#pragma once

#include "scheduler/core/workloads/workloads.h"

namespace berth::core {

// What Berth tells the webhook, the plugin and Prometheus. No decision depends on it.
class Publisher {
 public:
  Publisher(const Dependencies& deps, const Workloads& workloads)
      : deps_(deps), workloads_(workloads) {}

  // After each read of the cluster.
  void Advance(const std::vector<SlurmNode>& nodes);

 private:
  // Returns whether it was time to.
  bool TryCount();
  PartitionsOverview SurveyPartitions(const std::vector<SlurmNode>& nodes) const;

  const Dependencies& deps_;
  const Workloads& workloads_;
  std::optional<Time> counted_at_;
  std::map<std::string, std::uint64_t> waiting_pods_;  // By partition.
  PublishStatus published_;
  Time published_at_;
};

}  // namespace berth::core
