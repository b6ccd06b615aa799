#pragma once

#include <vector>

#include "scheduler/placement/cluster.h"

// Where the components of a heterogeneous job may go. Slurm gives them nodes in turn, never the
// same node to two, and does not look ahead to what a later one will need.
namespace berth::placement {

// `alone` has the answer for each component by itself.
Feasibility Combine(const Cluster& cluster, const std::vector<Demand>& components,
                    std::vector<Feasibility> alone);

// Whether each component has enough nodes of its size that are not excluded.
bool LeavesEnoughNodes(const Cluster& cluster, const std::vector<Demand>& components,
                       const Feasibility& feasible);

}  // namespace berth::placement
