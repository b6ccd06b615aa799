#pragma once

#include "scheduler/sim/replica.h"

namespace berth::sim {

// One thing, chosen by chance, that a user, an operator or a fault does to the cluster.
void MakeMischief(World& world, Replica& berth);

}  // namespace berth::sim
