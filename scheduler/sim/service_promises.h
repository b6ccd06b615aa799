#pragma once

#include "scheduler/sim/world.h"

// What the promises mean for long grace periods, and for pods that are replaced ahead of a limit.
namespace berth::sim {

// Whether the end that Slurm has announced leaves the pod less than its grace period.
bool IsShortOfTime(const World& world, const PodLife& life);
// Whether it asks to be replaced, and has had half of its time.
bool MayBeReplaced(const World& world, const PodLife& life);

void CheckShortenedGrace(const World& world, const PodLife& life, Seconds given);
void CheckReplacement(const World& world, const PodLife& life);

}  // namespace berth::sim
