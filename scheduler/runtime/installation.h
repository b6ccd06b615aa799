#pragma once

#include <string>

#include "bridge/kube/client.h"
#include "bridge/policy/config.h"

namespace berth::runtime {

// The name in the marks of the Berth that `config` describes. Its namespace must be filled in.
[[nodiscard]] Result<std::string> ReadInstallation(kube::Client& client, const Config& config);

}  // namespace berth::runtime
