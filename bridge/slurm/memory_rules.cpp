#include "bridge/slurm/memory_rules.h"

namespace berth::slurm {

MemoryRules::MemoryRules(const std::vector<SlurmNode>& nodes) {
  std::set<std::string, std::less<>> counted;
  for (const SlurmNode& node : nodes) {
    (node.counts_memory ? counted : uncounted_)
        .insert(node.partitions.begin(), node.partitions.end());
  }
  for (const std::string& partition : counted) uncounted_.erase(partition);
  anywhere_ = uncounted_.empty() || !counted.empty();
}

bool MemoryRules::IsCountedIn(std::string_view partitions) const {
  if (partitions.empty()) return anywhere_;
  const std::size_t comma = partitions.find(',');
  return !uncounted_.contains(partitions.substr(0, comma)) ||
         (comma != partitions.npos && IsCountedIn(partitions.substr(comma + 1)));
}

void MemoryRules::Correct(Job& job) const {
  if (!IsCountedIn(job.partition)) job.per_node.memory_mib = 0;
}

}  // namespace berth::slurm
