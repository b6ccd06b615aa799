#pragma once

#include "cli/session.h"

namespace berth::cli {

// Names the rights that `run` needs in the namespace and the user lacks. Without this check, one
// could be left with a sandbox that they can neither read nor delete.
[[nodiscard]] Result<void> CheckRightsToRun(const Session& session, const std::string& ns,
                                            bool with_policy, bool cleans_up);

}  // namespace berth::cli
