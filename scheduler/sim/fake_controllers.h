#pragma once

#include "scheduler/sim/world.h"

// Controllers that act by chance. One with no pods left takes a new shape.
namespace berth::sim {

// Each makes the pods that are missing, or most of them.
void FillAnyGang(World& world);
void FillService(World& world);

void RecreateAnyGang(World& world);

}  // namespace berth::sim
