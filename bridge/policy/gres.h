#pragma once

#include "bridge/policy/resolve.h"

// A pod's GPUs and other devices, as Slurm is asked for them.
namespace berth {

// Sets the request's GRES, from the pod's requests, its claims and its `gres` annotation.
void SizeGres(const Config& config, const Pod& pod, const std::string& annotation,
              const Surroundings& surroundings, JobRequest& request, Findings& findings);

}  // namespace berth
