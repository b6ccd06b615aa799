#pragma once

#include <string>

#include "bridge/model/portion.h"

namespace berth::core {

// Whom use is counted for. What is not known of a pod that has no job is empty.
struct Tenant {
  std::string ns;
  std::string partition;
  std::string account;
  auto operator<=>(const Tenant&) const = default;
};

struct Use {
  // Since the last count.
  Tres seconds;         // What its placeholders held, times how long.
  Seconds queued{0};    // By placeholders, in Slurm's queue.
  Duration waited{0};   // By pods, for whatever reason.
  int preemptions = 0;  // Of placeholders.

  // Now.
  int waiting_pods = 0;
  Duration longest_wait{0};
  Portion pool_held;
  Portion pool_seated;
};

}  // namespace berth::core
