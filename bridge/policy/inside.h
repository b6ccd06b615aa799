#pragma once

#include "bridge/policy/resolve.h"

namespace berth {

// As far as the pod itself decides it. Whether its parent has room is the scheduler's to find out.
// `request` is what a job of its own would be.
Inside PlanInside(const Pod& pod, const Settings& settings, const Surroundings& surroundings,
                  const JobRequest& request, Findings& findings);

// For a pod that may run only there.
std::string RefusalOfInside(std::string_view obstacle);

}  // namespace berth
