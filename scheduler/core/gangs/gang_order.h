#pragma once

#include <vector>

#include "scheduler/core/allocations/order.h"
#include "scheduler/placement/placement.h"

namespace berth::core {

// Sets how many nodes the order asks for, how large they are, and which members share one. `plans`
// are those of the order's pods.
[[nodiscard]] Result<void> LayOut(const Placement& placement, Order& order,
                                  const std::vector<Plan>& plans);

}  // namespace berth::core
