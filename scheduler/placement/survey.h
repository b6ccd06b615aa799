#pragma once

#include <string>
#include <vector>

#include "scheduler/placement/cluster.h"

// The questions that look at every Slurm node. Placement documents them.
namespace berth::placement {

Feasibility Survey(const Cluster& cluster, const std::vector<PodPtr>& pods,
                   const JobRequest& request, const std::vector<std::string>& within,
                   bool heed_unsettled);

std::string DescribeUnavailable(const Cluster& cluster, const JobRequest& request);

}  // namespace berth::placement
