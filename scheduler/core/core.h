#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/protocol/hold_proof.h"
#include "scheduler/core/base/events.h"

namespace berth::core {

struct Census {
  std::map<std::string_view, int> pods;  // By what they are doing, with every name present.
  int allocations = 0;
  int orphans = 0;
  int drained_nodes = 0;
  int gpu_pods_at_risk = 0;
};

// Berth's decisions. It does no I/O and reads no clock, and one thread owns it.
class Core {
 public:
  Core(const Config& config, std::string installation, const HoldKey& hold_key);
  ~Core();

  std::vector<Action> Step(const Event& event, Time now);
  // When to send a Tick, if no other event has come by then.
  Time NextTick() const;

  // Whether it has rebuilt its state from Kubernetes and Slurm.
  bool Recovered() const;
  // Walks every workload, so it is for metrics, not for each event.
  Census TakeCensus() const;

 private:
  class Parts;
  const bool observes_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::core
