#include "scheduler/core/ordering/demands.h"

#include <algorithm>

namespace berth::core {

Demand DemandOf(const Order& component, std::vector<PodPtr> pods) {
  if (component.crowd) pods.push_back(component.crowd);
  return {std::move(pods), component.request, component.Places()};
}

bool CouldStart(const Placement& placement, const Order& order) {
  std::vector<Demand> demands;
  for (const Order& it : order.Components()) demands.push_back(DemandOf(it, it.pods));
  return placement.CouldStart(demands, order.within);
}

void ChooseKindOfNode(const Context& context, Order& order) {
  const Placement& placement = context.placement;
  const auto set_kind = [&](bool external) {
    order.EditRequests([&](JobRequest& request) { request.external = external; });
  };
  const bool any_is_external = std::ranges::any_of(order.Components(), [&](const Order& it) {
    return placement.NeedsExternalJob(it.pods, it.request, order.within);
  });
  set_kind(any_is_external);
  // All components have the same kind.
  if (context.config.nodes.external && !order.components.empty() && !CouldStart(placement, order)) {
    set_kind(!any_is_external);
    if (!CouldStart(placement, order)) set_kind(any_is_external);
  }
  for (Order& component : order.Components()) {
    JobRequest& request = component.request;
    if (request.all_gpus && !request.external) {
      request.gpus = request.node_gpus =
          placement.CountAllGpus(component.pods, request, order.within);
    }
  }
}

}  // namespace berth::core
