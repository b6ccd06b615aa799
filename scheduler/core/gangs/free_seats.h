#pragma once

#include <string>
#include <vector>

#include "scheduler/core/ordering/planner.h"

// Which members may take a free seat of their gang's running job.
namespace berth::core {

// The components of the job that were made for the member's own settings and requests, the smallest
// first. An ordinary job has only itself to offer.
std::vector<const Job*> FindCarriers(const Allocation& allocation, const Pod& pod,
                                     const Plan& plan);
// Empty if Slurm would start a job like the gang's on that node now.
std::string WhyClosed(const Dependencies& deps, const Allocation& allocation,
                      const std::string& slurm_node);
// Whether the job has a free seat that this member could take now.
bool HasSeatFor(const Dependencies& deps, const Allocation& allocation, const PodPtr& pod,
                const Plan& plan);

}  // namespace berth::core
