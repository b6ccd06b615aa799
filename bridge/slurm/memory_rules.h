#pragma once

#include <set>
#include <string>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/slurm_cluster.h"

namespace berth::slurm {

// The partitions in which Slurm hands out memory. Elsewhere only the kubelet counts it.
class MemoryRules {
 public:
  MemoryRules() = default;
  explicit MemoryRules(const std::vector<SlurmNode>& nodes);

  // Whether it does in any of a comma list. With no list, the job may go to any partition.
  bool IsCountedIn(std::string_view partitions) const;
  // A figure that Slurm does not count, such as a default, is no limit to the grant.
  void Correct(Job& job) const;

 private:
  std::set<std::string, std::less<>> uncounted_;
  bool anywhere_ = true;
};

}  // namespace berth::slurm
