#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/slurm_cluster.h"
#include "scheduler/placement/objection.h"

namespace berth::placement {

// Where Slurm could give a pod's room to another job without waiting for the pod to stop. A pod
// cannot be suspended, and without the guard nothing holds its node.
class HoldRules {
 public:
  HoldRules() = default;
  HoldRules(const SlurmSettings& settings, bool lacks_guard);

  // For a job that may run in any of `partitions`, or if the node is in none of those, in any of
  // the node's. One that is safe will do.
  std::optional<Objection> Judge(const SlurmNode& node, const std::vector<std::string>& partitions,
                                 const std::string& qos) const;
  std::optional<Objection> JudgeQos(const std::string& qos) const;

  bool operator==(const HoldRules&) const = default;

 private:
  std::optional<Objection> JudgePartition(const SlurmNode& node, const std::string& name) const;

  bool lacks_guard_ = false;
  std::map<std::string, SlurmPartition> partitions_;  // Empty if none of them suspends.
  std::vector<std::string> suspendable_qos_;
};

}  // namespace berth::placement
