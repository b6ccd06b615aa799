#pragma once

#include "scheduler/core/allocations/allocations.h"
#include "scheduler/core/explain/explainer.h"
#include "scheduler/core/nodes/maintenance.h"

namespace berth::core {

// The layers that pods and workloads act on.
struct Dependencies {
  Context& context;
  SlurmView& slurm;
  Nodes& nodes;
  const Maintenance& maintenance;
  Allocations& allocations;
  ExplanationSchedule& explanations;
};

}  // namespace berth::core
