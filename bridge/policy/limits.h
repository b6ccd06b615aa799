#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/reach.h"

// The limits that hold a pod to what Slurm books for it.
namespace berth {

// One change to a pod's limits.
struct NewLimit {
  std::string container;  // Empty for the whole pod.
  const Metered* resource = nullptr;
  std::int64_t amount = 0;  // 0 takes the limit away.
  std::int64_t was = 0;
  bool operator==(const NewLimit&) const = default;
};

struct LimitRules {
  Confinement confinement = Confinement::kNone;
  bool whole_cpus = true;       // The pod may have all of the CPU that it has a part of.
  bool has_pod_limits = false;  // Containers can share one limit.
};

// Those that the pod lacks, so that it can use `booked` and no more. They leave it Burstable, since
// the kubelet may pin a Guaranteed pod to cores that Slurm knows nothing of.
std::vector<NewLimit> PlanLimits(const Pod& pod, Portion booked, const LimitRules& rules);

// Takes away each container's CPU limit that is above its request, if they come to more than
// `booked`. For a pod that its cores will bound.
std::vector<NewLimit> ShedCpuLimits(const Pod& pod, Portion booked);

// Also adds each change to `record`, which keeps what a limit was before any of them.
void ApplyLimits(const std::vector<NewLimit>& changes, Pod& pod, std::vector<NewLimit>& record);

// The value of berth.slurm/limits, such as main:cpu=1/4,*:memory=64Mi. What is malformed is
// skipped.
std::string FormatLimits(const std::vector<NewLimit>& record);
std::vector<NewLimit> ReadLimits(std::string_view annotation);

}  // namespace berth
