#pragma once

#include <algorithm>

#include "bridge/policy/config.h"
#include "scheduler/sim/timeline.h"

namespace berth::sim {

inline constexpr std::string_view kInstallation = "berth";
inline constexpr Seconds kKillWait{30};
inline constexpr NodeGrant kNodeSize{.cpus = 4, .memory_mib = 8192, .gpus = 2};
inline constexpr const char* kNodeNames[] = {"n1", "n2", "n3", "n4"};

// How one cluster differs from another. The defaults make one on which nothing happens by chance.
struct Site {
  Config config;
  bool guarded = true;
  bool accepts_batch = true;  // With no guard, it has set placeholder.kind: batch.
  bool has_prolog = false;
  bool reports_prolog = true;  // PrologFlags=Alloc. Without it, `guarded` must be false.
  Seconds least_prolog{0};
  bool hides_failed_starts = false;
  bool limits_rate = false;     // Only in its settings; a test holds the calls back.
  bool oversubscribes = false;  // It starts jobs on nodes that are full.
  bool whole_cores = false;     // A job gets both threads of each core.
  bool has_partitions = false;  // Beside "all", "east" has the first two nodes.
  Seconds min_job_age{300};
  std::uint32_t max_job_id = 1000;  // A low one has ids used again.
  bool dra = false;                 // A DRA driver publishes the GPUs, and not a device plugin.
  bool agent = false;               // Each Node has the node agent.
  int external_nodes =
      0;  // So many of the last nodes have no slurmd, and are for Berth to register.
  bool too_old_for_external_nodes = false;
  std::uint32_t max_node_count = 10;
  bool pools = false;     // Most of the pods that come by chance ask for one.
  bool services = false;  // Some of them are a Deployment's, or have long grace periods.
  std::string scheduling_api = "scheduling.k8s.io/v1alpha2";

  bool HasSlurmd(std::string_view node) const {
    return std::find(kNodeNames, std::end(kNodeNames), node) <
           std::end(kNodeNames) - external_nodes;
  }
};

}  // namespace berth::sim
