#pragma once

#include <optional>

#include "scheduler/core/pods/managed_pod.h"
#include "scheduler/core/pods/services.h"

namespace berth::core {

// Tells a pod, once, that its node is wanted for maintenance.
void WarnOfMaintenance(const Dependencies& deps, ManagedPod& pod);

// Evicts a pod, ahead of its time limit or for maintenance, when it is its turn, so that its
// controller replaces it. Returns the reason once the pod is leaving for that.
std::optional<Reason> AdvanceReplacement(const Dependencies& deps, Services& services,
                                         ManagedPod& pod);

}  // namespace berth::core
