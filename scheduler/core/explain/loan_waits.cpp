#include "scheduler/core/explain/loan_waits.h"

#include <fmt/format.h>

#include "scheduler/core/explain/amounts.h"

namespace berth::core::explain {

std::string DescribeFullParent(const Job& parent, Portion needs) {
  const NodeGrant& grant = parent.per_node;
  return fmt::format(
      "it has {} CPUs{} on each node, {} the pod needs {}", grant.cpus,
      grant.memory_mib == 0 ? "" : fmt::format(" and {} MiB", grant.memory_mib),
      needs.FitsIn(Portion::Of(grant)) ? "its other sandboxes leave too little, and" : "but",
      Describe(needs));
}

Reason NoSeatInParent(const Job& parent, const std::string& why) {
  return {.cause = Cause::kNoSeatInPool,
          .message = fmt::format(
              "Waiting for room inside Slurm job {}: {}. To run elsewhere, set {}: anywhere",
              parent.id.value, why, names::kParentPlacement),
          .partition = parent.partition,
          .user = parent.user_id,
          .account = parent.account};
}

Reason ParentUnmarked(JobId parent, const std::string& refusal) {
  return {Cause::kRetrying,
          fmt::format("A sandbox runs inside Slurm job {} only while that has Berth's mark in its "
                      "comment, and {}. Shorten the comment or leave it alone, or set {}: anywhere",
                      parent.value,
                      refusal.empty() ? "the mark does not stay" : "Slurm refuses: " + refusal,
                      names::kParentPlacement)};
}

}  // namespace berth::core::explain
