#pragma once

#include <optional>

#include "bridge/policy/resolve.h"

namespace berth {

// Why the pod needs a job to itself, if it does. `for_gpus`: it would share a node's GPUs.
std::string ObstacleToSharing(const Pod& pod, const Settings& settings,
                              const Surroundings& surroundings, const JobRequest& request,
                              bool for_gpus);

// By its annotations or its profile.
bool AsksForPool(const Profile& profile, const Settings& settings);

// Empty if the pod gets a job of its own: it has not asked for a pool, or cannot join one and is
// warned. One that would leave some of its job's GPUs idle need not ask. `request` is what that job
// would be.
std::optional<Pooling> PlanPooling(const Profile& profile, const Pod& pod, const Settings& settings,
                                   const Surroundings& surroundings, const JobRequest& request,
                                   Portion portion, Findings& findings);

}  // namespace berth
