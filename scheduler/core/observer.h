#pragma once

#include <vector>

#include "scheduler/core/base/actions.h"

// Observe mode. The rest of the core knows nothing of it: it runs with no installation, so that no
// job and no bound pod is its own, and all that it would write is held back here.
namespace berth::core {

Config ObserversConfig(Config config);
std::vector<Action> ObserversActions(std::vector<Action> actions);

}  // namespace berth::core
