#include "scheduler/core/explain/pool_waits.h"

#include <fmt/format.h>

namespace berth::core::explain {

Reason PoolIsGrowing() {
  return {Cause::kNoSeatInPool, "Waiting for a seat in the pod's pool, which is growing"};
}

Reason BehindFounder(const Reason& founders, bool waits_for_nodes) {
  if (founders.cause != Cause::kQueued) return founders;
  const std::string why = waits_for_nodes ? "Resources" : founders.slurm_reason;
  return {.cause = Cause::kNoSeatInPool,
          .message = fmt::format("Waiting for a seat in the pod's pool, whose next Slurm job is "
                                 "pending ({}) in partition {}",
                                 why, founders.partition),
          .slurm_reason = why,
          .partition = founders.partition,
          .new_node_helps = founders.new_node_helps,
          .user = founders.user,
          .account = founders.account,
          .waiting_helps = founders.waiting_helps};
}

Reason SeatIsBeingPrepared(const Job& piece, const std::string& why) {
  return {.cause = Cause::kStarting,
          .message = fmt::format("The pod has a seat in Slurm job {}: {}", piece.id.value, why),
          .nodes = piece.nodes};
}

}  // namespace berth::core::explain
