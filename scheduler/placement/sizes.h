#pragma once

#include "bridge/protocol/site_sizes.h"
#include "scheduler/placement/cluster.h"

namespace berth::placement {

// An older one ignores the limits of a whole pod.
bool TakesPodLimits(const Node& node);

SiteSizes SurveySizes(const Cluster& cluster, const SlurmSettings& settings);

}  // namespace berth::placement
