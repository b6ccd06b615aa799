#pragma once

#include "scheduler/doctor/checks.h"
#include "scheduler/placement/placement.h"

namespace berth::doctor {

// What holds pods to their jobs on each Node. It needs the facts of Slurm's nodes and of
// Kubernetes.
Finding ExamineConfinement(const Config& config, const Facts& facts, const Placement& placement);

}  // namespace berth::doctor
