#pragma once

#include "scheduler/sim/world.h"

// What the promises mean for a gang's members.
namespace berth::sim {

// Whether several of its pods may be on one node.
bool SharesNodes(const SlurmJob& job);
bool IsOfGang(const SlurmJob& job);
// Berth may then start the gang anew.
bool HasKeptAMemberWaiting(const World& world, const SlurmJob& job);

// The pod has its Binding's annotations.
void CheckPlaceInGang(const World& world, const PodLife& life, const std::string& node);

}  // namespace berth::sim
