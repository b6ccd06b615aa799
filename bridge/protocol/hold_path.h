#pragma once

#include <optional>
#include <string_view>

#include "bridge/model/ids.h"

namespace berth {

struct HoldPath {
  WorkloadKey key;
  JobId job;
};

// Reads /v1/hold/KEY/JOB. Guards stay on nodes across upgrades, so this path never changes.
std::optional<HoldPath> ParseHoldPath(std::string_view path);
// The node in a batch script's query, started=NODE; empty for any other query.
std::string StartedNodeIn(std::string_view query);

}  // namespace berth
