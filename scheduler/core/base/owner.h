#pragma once

#include <cstdint>
#include <string>

#include "bridge/model/selector.h"

namespace berth::core {

enum class OwnerKind { kJob, kPodGroup, kLeaderWorkerSet };

// A Kubernetes object that says more about a pod's workload.
struct OwnerName {
  OwnerKind kind = OwnerKind::kJob;
  std::string ns;
  std::string name;
};

struct Owner {
  StringMap annotations;
  std::uint32_t size = 0;  // Pods that a Job runs at once from now on; a PodGroup's minMember.
  bool leader_starts_first = false;  // A LeaderWorkerSet's LeaderReady start-up policy.
};

}  // namespace berth::core
