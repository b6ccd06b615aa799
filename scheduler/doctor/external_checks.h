#pragma once

#include "scheduler/doctor/checks.h"
#include "scheduler/placement/placement.h"

namespace berth::doctor {

// The Nodes that ask to be Slurm nodes with no slurmd. It needs the facts of Slurm and of
// Kubernetes.
Finding ExamineExternalNodes(const Config& config, const Facts& facts, const Placement& placement);

// Whether Berth will run no pod where there is a slurmd.
bool HasOnlyExternalNodes(const Config& config, const Facts& facts);

}  // namespace berth::doctor
