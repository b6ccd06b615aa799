#pragma once

#include "scheduler/sim/world.h"

// Kubernetes' controllers, which make pods from templates that chance has shaped.
namespace berth::sim {

inline constexpr const char* kElasticGang = "group";
// A PodGroup, a LeaderWorkerSet's group, and two Jobs.
inline constexpr const char* kGangs[] = {kElasticGang, "lws", "gang1", "gang2"};

// Each makes most of the pods that are missing.
void FillAnyGang(World& world);
void FillService(World& world);
// Deletes all members, and makes them anew in another shape.
void RecreateAnyGang(World& world);
// The same for one member, so that the old shape and the new are both there.
void RollOutPartOfAGang(World& world);

// Replaces one member that is not as the template has it, and makes all that are missing.
void CompleteGang(World& world, const std::string& gang);

}  // namespace berth::sim
