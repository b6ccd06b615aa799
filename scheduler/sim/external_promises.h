#pragma once

#include "scheduler/sim/world.h"

// What the promises mean on nodes with no slurmd.
namespace berth::sim {

// Whether neither Slurm nor Kubernetes could have told the present leader of the pod.
bool HasLeftNoTrace(const PodLife& life);

// As the pod is bound: Slurm may have granted its job what another job's pods still use.
void CheckEarlierPodsHaveStopped(const World& world, const PodLife& life, const std::string& node);
void CheckNodeDeletion(const SlurmNode& node);

}  // namespace berth::sim
