#pragma once

#include "scheduler/sim/world.h"

namespace berth::sim {

// A cordon, a reservation, or a pod that repels others. It may last until Progress removes it.
void PlaceAnyObstacle(World& world);

}  // namespace berth::sim
