#pragma once

#include <optional>

#include "bridge/model/posix.h"

namespace berth::directory {

// Asks this machine's name service, as sackd does. It can block.
std::optional<PosixIds> LookUp(const PosixName& name);

}  // namespace berth::directory
