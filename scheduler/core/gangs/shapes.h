#pragma once

#include <vector>

#include "bridge/protocol/reason.h"
#include "scheduler/core/allocations/order.h"
#include "scheduler/core/base/context.h"

// A member's shape is its size, and the settings by which it chooses nodes. An ordinary job has the
// same on each of its nodes. A heterogeneous one has a component for each shape, but starts only
// when Slurm's backfill next runs, so a gang gets one only if it gains by that.
namespace berth::core {

// `draft` has the gang's pods and no request yet. `plans` are theirs.
[[nodiscard]] tl::expected<Order, Reason> OrderForShapes(const Context& context,
                                                         const SlurmSettings& settings,
                                                         const Order& draft,
                                                         const std::vector<Plan>& plans);

}  // namespace berth::core
