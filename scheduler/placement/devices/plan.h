#pragma once

#include <string>
#include <vector>

#include "bridge/model/device.h"

namespace berth {

// One of a pod's claims as it is, and what it must hold before the pod is bound.
struct ClaimPlan {
  ResourceClaim claim;
  DeviceAllocation allocation;
};

// The devices that a pod gets on one Node.
struct DevicePlan {
  std::vector<ClaimPlan> claims;
  ExtendedClaim extended;
  std::vector<std::uint32_t> gpu_indexes;  // Slurm's, in order. A device plugin's GPUs too.
  std::string warning;
};

// Why a pod's claims cannot be served on any Node.
struct DeviceProblem {
  std::string message;
  bool may_pass = false;  // An object has yet to appear, or to come free.
};

}  // namespace berth
