#pragma once

#include <vector>

#include "scheduler/core/allocations/order.h"
#include "scheduler/core/base/context.h"

// What an order asks of nodes.
namespace berth::core {

// `pods` are the component's own, or newer copies of them.
Demand DemandOf(const Order& component, std::vector<PodPtr> pods);
// Whether the order could start on an idle cluster, with the kind of node that it has been given.
bool CouldStart(const Placement& placement, const Order& order);

// Settles whether the job is for nodes with a slurmd, and how many GPUs make all of a node's.
void ChooseKindOfNode(const Context& context, Order& order);

}  // namespace berth::core
