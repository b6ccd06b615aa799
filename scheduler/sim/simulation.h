#pragma once

#include <cstdint>

#include "bridge/model/result.h"

namespace berth::sim {

// What a run got to do, so that a test can tell that it proved something.
struct Coverage {
  int steps = 0;
  int bindings = 0;
  int gang_bindings = 0;
  int pooled_bindings = 0;
  int pooled_gpu_bindings = 0;
  int pinned_bindings = 0;
  int devices = 0;
  int external_bindings = 0;
  int sharing_members = 0;
  int unlike_members = 0;  // Bound to a heterogeneous job.
  int sandboxes_inside = 0;
  int sandboxes_beside = 0;
  int sandboxes_anywhere = 0;
  int members_beyond_minimum = 0;
  int gangs_started_anew = 0;
  int edited_bindings = 0;
  int replacements = 0;
  int shortened_stops = 0;
  bool operator==(const Coverage&) const = default;
};

// Runs the real core in a world that the seed decides, and checks the promises after every step.
// The error names the promise that was broken. `trace` prints all that happens.
[[nodiscard]] Result<Coverage> Simulate(std::uint64_t seed, bool trace = false);

}  // namespace berth::sim
