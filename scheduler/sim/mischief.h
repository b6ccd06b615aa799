#pragma once

#include "scheduler/sim/replica.h"

namespace berth::sim {

inline constexpr Seconds kLongestOutage{50};

// For that long, calls are lost, late or repeated.
void SpoilNetwork(World& world, Duration length);

// One thing, chosen by chance, that a user, an operator or a fault does to the cluster.
void MakeMischief(World& world, Replica& berth);

}  // namespace berth::sim
