#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "bridge/policy/owners.h"

namespace berth::core {

// How many pods must start together.
struct Quorum {
  std::uint32_t size = 0;
  std::string unreadable;  // What it asks for that Berth cannot do, if anything.
};

struct Owner {
  StringMap annotations;
  Quorum quorum;  // Pods that a Job runs at once from now on; a PodGroup's minimum.
  std::map<std::string, Quorum> groups;  // A Workload's, by name.
  // It makes no more pods until its first runs: a LeaderWorkerSet under LeaderReady, or a
  // StatefulSet under OrderedReady.
  bool first_pod_starts_alone = false;
  std::optional<Seconds> active_deadline;
  std::optional<OwnerReference> controller;  // The next in the chain.
};

}  // namespace berth::core
