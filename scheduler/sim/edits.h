#pragma once

#include "scheduler/sim/world.h"

namespace berth::sim {

// Changes one field of those that Kubernetes lets a user change.
void EditAnyField(World& world, const LifePtr& life);

}  // namespace berth::sim
