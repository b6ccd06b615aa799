#pragma once

#include <optional>

#include "scheduler/core/ordering/workload.h"
#include "scheduler/core/pools/pools.h"

namespace berth::core {

// For a piece that has a node: binds the pods that come to it, and ends it when none do.
class PieceSeating {
 public:
  PieceSeating(const Dependencies& deps, Workload& piece, Pools& pools)
      : deps_(deps), piece_(piece), pools_(pools) {}

  void Advance(Allocation& job);
  Duration IdleTimeout() const { return idle_timeout_; }

 private:
  void SeatAll(Allocation& job);
  bool SeatOne(Allocation& job, ManagedPod& pod, Booking& booking, bool founds);
  void EndIfIdle(Allocation& job);

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  Workload& piece_;
  Pools& pools_;
  Duration idle_timeout_ = PoolLimits().idle_timeout;
  std::optional<Time> idle_since_;
};

}  // namespace berth::core
