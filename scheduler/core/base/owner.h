#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bridge/model/pod.h"

namespace berth::core {

// A Kubernetes object that says more about a pod's workload.
struct OwnerName {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  auto operator<=>(const OwnerName&) const = default;
};

struct Owner {
  StringMap annotations;
  std::uint32_t size = 0;  // Pods that a Job runs at once from now on; a PodGroup's minMember.
  bool leader_starts_first = false;  // A LeaderWorkerSet's LeaderReady start-up policy.
  std::optional<Seconds> active_deadline;
  std::optional<OwnerReference> controller;  // The next in the chain.
};

}  // namespace berth::core
