#pragma once

#include "scheduler/doctor/checks.h"
#include "scheduler/placement/placement.h"

// What pods that have no Slurm job leave of each node. Both need Slurm's nodes, Nodes and pods.
namespace berth::doctor {

Finding ExamineSlurmdPods(const Config& config, const Facts& facts, const Placement& placement);
Finding ExamineRoom(const Config& config, const Facts& facts, const Placement& placement);

}  // namespace berth::doctor
