#pragma once

#include <optional>

#include "bridge/policy/resolve.h"

namespace berth {

// Empty if the pod gets a job of its own: it has not asked for a pool, or cannot join one and is
// warned. `request` is what that job would be.
std::optional<Pooling> PlanPooling(const Profile& profile, const Pod& pod, const Settings& settings,
                                   const Surroundings& surroundings, const JobRequest& request,
                                   Portion portion, Findings& findings);

}  // namespace berth
