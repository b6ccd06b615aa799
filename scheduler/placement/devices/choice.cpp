#include "scheduler/placement/devices/choice.h"

#include <algorithm>
#include <span>

#include "scheduler/placement/pairing.h"

namespace berth::placement {
namespace {

using Requests = std::vector<Puzzle::Request>;

const Attribute* AttributeOf(const Published& device, std::string_view name) {
  const auto found = device.device->attributes.find(name);
  return found == device.device->attributes.end() ? nullptr : &found->second;
}

std::optional<Choice> ChooseFreely(const Requests& requests) {
  std::vector<std::vector<std::size_t>> options;
  for (const Puzzle::Request& request : requests) {
    if (request.candidates.size() < request.count) return std::nullopt;
    options.insert(options.end(), request.count, request.candidates);
  }
  const auto paired = Pair(options);
  if (!paired) return std::nullopt;
  Choice choice;
  auto next = paired->begin();
  for (const Puzzle::Request& request : requests) {
    choice.emplace_back(next, next + static_cast<std::ptrdiff_t>(request.count));
    next += static_cast<std::ptrdiff_t>(request.count);
  }
  return choice;
}

// Once each constraint has been given a value, what is left is only to pair requests with devices.
std::optional<Choice> ChooseUnder(std::span<const Puzzle::Constraint> constraints,
                                  const Requests& requests, const Inventory& inventory,
                                  int& effort) {
  if (--effort < 0) return std::nullopt;
  auto choice = ChooseFreely(requests);
  if (!choice || constraints.empty()) return choice;
  const auto& [attribute, bound] = constraints.front();
  std::vector<Attribute> tried;
  for (const std::size_t place : requests[bound.front()].candidates) {
    const Attribute* value = AttributeOf(inventory.devices[place], attribute);
    if (value == nullptr || std::ranges::count(tried, *value) > 0) continue;
    tried.push_back(*value);
    Requests narrowed = requests;
    for (const std::size_t request : bound) {
      std::erase_if(narrowed[request].candidates, [&](std::size_t other) {
        const Attribute* its = AttributeOf(inventory.devices[other], attribute);
        return its == nullptr || *its != *value;
      });
    }
    choice = ChooseUnder(constraints.subspan(1), narrowed, inventory, effort);
    if (choice || effort < 0) return choice;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Choice> Choose(const Puzzle& puzzle, const Inventory& inventory,
                             const std::vector<bool>& usable, int& effort) {
  Requests requests = puzzle.requests;
  for (Puzzle::Request& request : requests) {
    std::erase_if(request.candidates, [&](std::size_t place) { return !usable[place]; });
  }
  return ChooseUnder(puzzle.constraints, requests, inventory, effort);
}

}  // namespace berth::placement
