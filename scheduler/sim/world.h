#pragma once

#include "scheduler/sim/fake_kubernetes.h"

namespace berth::sim {

inline constexpr std::string_view kInstallation = "berth";

// Everything but Berth.
struct World {
  World(std::uint64_t seed, bool trace) : timeline(seed, trace) {}

  Timeline timeline;
  FakeSlurm slurm{timeline};
  FakeKubernetes kubernetes{timeline};
  Config config;

  // The share of calls that are lost, late or repeated.
  int fault_percent = timeline.Between(0, 2) * 8;
  Time slurm_down_until;
  Time slurm_hung_until;  // As when munge hangs: calls wait, before or after they take effect.
  Time api_down_until;
  Time disturbed_until;  // The end of the last outage or restart.
};

}  // namespace berth::sim
