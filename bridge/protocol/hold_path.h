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
// Each part is empty if it is absent or malformed.
struct HoldQuery {
  std::string nonce;
  std::string started_on;  // `started`: a batch script on this node says that it has.
  std::string proof;       // Of that.
};

HoldQuery ParseHoldQuery(std::string_view query);

}  // namespace berth
