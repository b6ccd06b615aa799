#pragma once

#include <nlohmann/json_fwd.hpp>

#include "bridge/policy/limits.h"

// Writes limits into a pod's JSON.
namespace berth {

// Edits the whole object. `pod` is what that decodes to.
void SetLimits(const std::vector<NewLimit>& changes, const Pod& pod, nlohmann::json& object);

// The `spec` of a strategic merge patch that makes the same changes.
nlohmann::json PatchForLimits(const std::vector<NewLimit>& changes, const Pod& pod);

}  // namespace berth
