#include "scheduler/core/nodes/closures.h"

#include <algorithm>

#include "bridge/policy/text.h"

namespace berth::core {

std::optional<Closure> FindClosure(const SlurmView& slurm, const Nodes& nodes, const Job& job,
                                   const std::string& slurm_node, Time now,
                                   std::optional<Time> until) {
  using enum Closure::Kind;
  const SlurmNode* node = nodes.Find(slurm_node);
  if (node == nullptr || node->drained || node->down || node->invalid)
    return Closure{kOutOfService};
  if (const SlurmPartition* partition = slurm.FindPartition(job.partition)) {
    if (!partition->up) return Closure{kPartitionDown, job.partition};
    if (!text::Contains(node->partitions, job.partition))
      return Closure{kLeftPartition, job.partition};
  }
  for (const SlurmReservation& reservation : slurm.Reservations()) {
    // Only maintenance comes before a job's own reservation.
    const bool applies = job.reservation.empty() ||
                         (reservation.is_maintenance && reservation.name != job.reservation);
    const bool overlaps = reservation.end > now && (!until || reservation.start < *until);
    if (applies && overlaps && std::ranges::binary_search(reservation.nodes, slurm_node)) {
      return Closure{kReserved, reservation.name};
    }
  }
  return std::nullopt;
}

}  // namespace berth::core
