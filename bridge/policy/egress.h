#pragma once

#include <nlohmann/json_fwd.hpp>

#include "bridge/policy/profile.h"

namespace berth {

// `spec.egress` of a NetworkPolicy.
nlohmann::json EgressRules(const EgressMode& mode);

}  // namespace berth
