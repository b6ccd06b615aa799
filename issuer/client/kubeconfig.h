#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "issuer/client/grant.h"

namespace berth::issuer {

// It holds no token and names no job: its plugin is `command`, which each client runs for itself.
std::string FormatKubeconfig(const Granted& granted, const std::vector<std::string>& command);
// What a credential plugin prints.
std::string FormatExecCredential(const Granted& granted);

// Writes it for its owner alone, in one step. The same text gets the same name, so that jobs leave
// no litter.
[[nodiscard]] Result<std::string> SaveKubeconfig(const std::string& text,
                                                 const std::filesystem::path& folder);

}  // namespace berth::issuer
