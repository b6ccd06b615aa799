#pragma once

#include "scheduler/sim/world.h"

// Where the sandboxes that follow a job may be.
namespace berth::sim {

bool IsInside(const PodLife& life);

// Both as the pod is bound.
void CheckPlacementByParent(const PodLife& life, const std::string& node);
void CheckSeatInside(const World& world, const PodLife& life, const std::string& node);

}  // namespace berth::sim
