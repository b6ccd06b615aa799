#pragma once

#include <nlohmann/json_fwd.hpp>

#include "bridge/model/device.h"
#include "bridge/model/pod.h"

// The bodies of the writes that give a pod its devices.
namespace berth::runtime {

// A whole ResourceClaim, owned by the pod.
nlohmann::json EncodeExtendedClaim(const Pod& pod, const ResourceClaim& claim);
// A merge patch of its status. An allocation that is not new is left as it is.
nlohmann::json EncodeStatusPatch(const ResourceClaim& claim, bool allocation_is_new);
// Null for a claim with no name.
nlohmann::json EncodeExtendedClaimStatus(const ExtendedClaim& claim);

}  // namespace berth::runtime
