#pragma once

#include <functional>
#include <string>

#include "bridge/kube/client.h"
#include "bridge/policy/config.h"
#include "bridge/protocol/hold_proof.h"
#include "bridge/slurm/slurm.h"
#include "scheduler/runtime/health.h"
#include "scheduler/runtime/metrics.h"

namespace berth::runtime {

// What one spell as leader works with.
struct TermResources {
  Config config;  // With the namespace and the hold endpoints filled in.
  std::string installation;
  HoldKey hold_key;
  kube::Client& client;
  slurm::Slurm& slurm;
  Metrics& metrics;
  Health& health;
  // Asked just before every write, so that a replica that has lost its lease makes none.
  std::function<bool()> leading;
};

}  // namespace berth::runtime
