#include "bridge/model/reach.h"

#include <algorithm>

namespace berth {

bool IsLimited(const Pod& pod, const Metered& resource) {
  return pod.pod_limits.*resource.amount > 0 ||
         std::ranges::all_of(pod.containers, [&](const Container& container) {
           return container.limits.*resource.amount > 0;
         });
}

Portion PeakOf(std::span<const Container> containers) {
  Portion running;
  Portion peak;
  for (const Container& container : containers) {
    const Portion with_it = running + Widest(container.requests, container.limits);
    peak = Widest(peak, with_it);
    if (container.role != ContainerRole::kInit) running = with_it;
  }
  return peak;
}

Portion ReachOf(const Pod& pod, Confinement confinement) {
  Portion limits = PeakOf(pod.containers);
  Portion reach = Portion::RequestedBy(pod);
  for (const Metered* resource : kAllMetered) {
    if (pod.pod_limits.*resource->amount > 0)
      limits.*resource->amount = pod.pod_limits.*resource->amount;
  }
  // The kernel counts pages, so the byte that keeps a pod from being Guaranteed is never used.
  limits.bytes -= limits.bytes % 2;
  limits = limits + pod.overhead;
  for (const Metered* resource : kAllMetered) {
    if (!resource->IsUnder(confinement)) continue;
    std::int64_t& amount = reach.*resource->amount;
    amount = std::clamp(limits.*resource->amount, amount, Portion::kMost);
  }
  return reach;
}

}  // namespace berth
