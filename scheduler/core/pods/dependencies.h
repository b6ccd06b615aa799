#pragma once

#include "scheduler/core/allocations/allocations.h"
#include "scheduler/core/explain/explainer.h"

namespace berth::core {

// The layers that pods and workloads act on.
struct Dependencies {
  Context& context;
  SlurmView& slurm;
  Nodes& nodes;
  Allocations& allocations;
  ExplanationSchedule& explanations;
};

}  // namespace berth::core
