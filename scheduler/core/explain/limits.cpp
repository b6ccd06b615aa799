#include "scheduler/core/explain/limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/model/quantity.h"

namespace berth::core::explain {

Reason LimitsAreBeingSet() {
  return {Cause::kKubernetesUnread,
          "Waiting for Kubernetes to take the limits that hold the pod to its Slurm job"};
}

Reason CannotBeConfined(const Pod& pod, const std::string& refusal) {
  return {Cause::kInvalidPod,
          fmt::format("Nothing would hold pod {} to its Slurm job: it lacks limits, Berth's "
                      "webhook did not see it, and Kubernetes "
                      "will not add them now ({}). Give every container a cpu and a memory limit, "
                      "or create the pod again while the "
                      "webhook runs. An administrator can set confinement.enabled to false",
                      pod.name, refusal)};
}

std::string KilledAtLimit(const Pod& pod, const std::string& container, JobId job) {
  const auto own = std::ranges::find(pod.containers, container, &Container::name);
  const bool is_shared = own == pod.containers.end() || own->limits.bytes == 0;
  const std::int64_t mib = (is_shared ? pod.pod_limits : own->limits).bytes / Portion::kBytesInMib;
  const auto shown = [](std::int64_t amount) {
    return FormatQuantity(Quantity::Whole(amount * Portion::kBytesInMib));
  };
  return fmt::format(
      "Container {} was killed at the {} of memory that Slurm job {} holds for {}. Berth set that "
      "limit from the "
      "pod's request: raise resources.requests.memory, for example to {}",
      container, shown(mib), job.value, is_shared ? "the whole pod" : "it",
      shown(2 * std::max<std::int64_t>(mib, 1)));
}

}  // namespace berth::core::explain
