#pragma once

#include <nlohmann/json_fwd.hpp>

#include "scheduler/core/base/owner.h"

namespace berth::runtime {

// From a Job, a PodGroup or a LeaderWorkerSet.
core::Owner DecodeOwner(const nlohmann::json& object);

}  // namespace berth::runtime
