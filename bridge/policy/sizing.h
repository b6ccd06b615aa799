#pragma once

#include "bridge/policy/resolve.h"

namespace berth {

// Sets the request's CPUs, memory and confinement, given its partition, GPUs and sharing.
PodSize SizeCpusAndMemory(const Config& config, const Profile& profile, const Pod& pod,
                          const Settings& settings, const Surroundings& surroundings,
                          JobRequest& request, Findings& findings);

}  // namespace berth
