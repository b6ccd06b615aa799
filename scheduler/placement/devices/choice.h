#pragma once

#include <optional>
#include <vector>

#include "scheduler/placement/devices/catalog.h"

namespace berth::placement {

// What one Node could give a pod's requests. Devices go by their place in the Node's inventory.
struct Puzzle {
  struct Request {
    std::vector<std::size_t> candidates;  // Best first.
    std::size_t count = 0;
  };
  struct Constraint {
    std::string_view attribute;
    std::vector<std::size_t> requests;
  };
  std::vector<Request> requests;
  std::vector<Constraint> constraints;
};

// For each request, its devices.
using Choice = std::vector<std::vector<std::size_t>>;

// Gives each request usable devices, no two the same, so that every constraint holds. Empty if that
// cannot be done, or not with `effort`, which counts down.
std::optional<Choice> Choose(const Puzzle& puzzle, const Inventory& inventory,
                             const std::vector<bool>& usable, int& effort);

}  // namespace berth::placement
