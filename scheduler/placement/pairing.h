#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace berth::placement {

// Gives each member one of its options, and no two the same. Empty if that cannot be done.
std::optional<std::vector<std::size_t>> Pair(const std::vector<std::vector<std::size_t>>& options);

}  // namespace berth::placement
