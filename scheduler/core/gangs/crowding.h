#pragma once

#include <optional>

#include "scheduler/core/gangs/layout.h"

namespace berth::core {

// For a gang whose layout has more nodes than exist for some of its members, as when they are
// pinned to one host: each set of members shares the nodes that it has. Empty if the layout is not
// like that, or if they would not fit.
std::optional<Layout> Crowd(const Placement& placement, const Order& order, const Layout& usual,
                            const NodeLimits& limits, const MayShare& may_share);

}  // namespace berth::core
