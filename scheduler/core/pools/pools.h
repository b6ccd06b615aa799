#pragma once

#include "scheduler/core/ordering/shared_jobs.h"
#include "scheduler/core/ordering/shared_ordering.h"
#include "scheduler/core/pools/pieces.h"

namespace berth::core {

// A pooled pod's way to a seat on a piece that is there, or to a new piece that it founds.
class Pools final : public SharedJobs {
 public:
  explicit Pools(SharedOrdering& shared)
      : lines(shared.deps.context, shared.pods), pieces(shared.deps), shared_(shared) {}

  bool Take(ManagedPod& pod, Order& order, Wait& wait) override;
  void Forget(const PodUid& uid) override { lines.Forget(uid); }

  // Puts the pod in its line. Returns its booking if it is to ask Slurm for a piece now. Otherwise
  // it has been assigned to a piece with room, or waits for its turn.
  Booking* AwaitTurnToFound(ManagedPod& pod, Order& order, Wait& wait);
  // Returns whether the pod has been assigned to a piece.
  bool SeekSeat(ManagedPod& pod, Booking& booking, Wait& wait);

  Lines lines;
  Pieces pieces;

 private:
  SharedOrdering& shared_;
  Context& context_ = shared_.deps.context;
};

}  // namespace berth::core
