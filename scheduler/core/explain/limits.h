#pragma once

#include <string>

#include "bridge/protocol/reason.h"

// The words about the limits that hold a pod to its job.
namespace berth::core::explain {

Reason LimitsAreBeingSet();
Reason CannotBeConfined(const Pod& pod, const std::string& refusal);
std::string KilledAtLimit(const Pod& pod, const std::string& container, JobId job);

}  // namespace berth::core::explain
