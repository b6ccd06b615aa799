#pragma once

#include <string>

#include "bridge/kube/client.h"
#include "bridge/policy/config.h"

namespace berth::runtime {

// The key that all replicas share, from the Secret INSTANCE-hold. The first to find none there
// writes one. Try again after a failure: another replica may have been quicker.
[[nodiscard]] Result<std::string> ObtainHoldKey(kube::Client& client, const Config& config);

}  // namespace berth::runtime
