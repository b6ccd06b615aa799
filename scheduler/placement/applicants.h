#pragma once

#include <vector>

#include "scheduler/placement/cluster.h"

// What a Node would be as a Slurm node with no slurmd.
namespace berth::placement {

std::vector<Applicant> ListApplicants(const Cluster& cluster,
                                      const std::vector<SlurmPartition>& partitions);

}  // namespace berth::placement
