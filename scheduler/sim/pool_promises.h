#pragma once

#include "scheduler/sim/world.h"

// What must hold of placeholders that pods share. The checks throw BrokenPromise.
namespace berth::sim {

bool IsPieceOfPool(const SlurmJob& job);

// Seats never exceed the grant, and only pods with the same settings share one.
void CheckSeatInPool(const World& world, const PodLife& life, const StringMap& annotations);

// When a pooled pod's own time limit ends, if it has one.
std::optional<Time> EndOfTimeInPool(const PodLife& life);

}  // namespace berth::sim
