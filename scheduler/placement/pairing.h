#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bridge/model/pod.h"

namespace berth::placement {

// The pods of each place, as Placement::Evaluate has them. With no places, each pod has its own.
std::vector<std::vector<PodPtr>> GroupByPlace(const std::vector<PodPtr>& pods,
                                              const std::vector<std::size_t>& places);

// Gives each member one of its options, and no two the same. Empty if that cannot be done.
std::optional<std::vector<std::size_t>> Pair(const std::vector<std::vector<std::size_t>>& options);

}  // namespace berth::placement
