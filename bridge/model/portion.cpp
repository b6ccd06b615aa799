#include "bridge/model/portion.h"

#include "bridge/model/pod.h"

namespace berth {

Portion Portion::Among(const Resources& resources) {
  return {std::min(AmountOf(resources, "cpu").milli, kMost),
          std::min(AmountOf(resources, "memory").RoundedUp(), kMost)};
}

Portion Portion::RequestedBy(const Pod& pod) { return Among(pod.requests); }

}  // namespace berth
