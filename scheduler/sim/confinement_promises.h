#pragma once

#include "scheduler/sim/world.h"

// A pod uses only what Slurm granted. Each of these throws a BrokenPromise.
namespace berth::sim {

// Its limits, and those of its job's other pods there, are within the grant; and under the agent
// it is pinned to the job's cores.
void CheckConfinedAtBinding(const World& world, const PodLife& life, const std::string& node);
void CheckNoCoreHasTwoHolders(const World& world);

}  // namespace berth::sim
