#pragma once

#include <functional>

#include "scheduler/sim/replica.h"

// The check of economy: writes and calls to Slurm are bounded by a constant for each change. Each
// function throws BrokenPromise.
namespace berth::sim {

using Runner = std::function<void(Duration)>;

// For a whole run. Calls that are lost are repeated, so the bound is loose.
void CheckCostOfRun(const Replica& berth, int changes);
// For a world in which nothing changes, and pods may wait.
void CheckCostOfRest(const World& world, const Replica& berth, const Runner& run_for);
// For an empty and quiet world: many pods arrive one by one, run, and are deleted.
void CheckCostOfArrivals(World& world, const Replica& berth, const Runner& run_for);

}  // namespace berth::sim
