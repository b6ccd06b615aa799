#pragma once

#include "scheduler/doctor/checks.h"

// Both need the facts of Slurm's nodes and of Kubernetes.
namespace berth::doctor {

// How pods come by their GPUs on each node.
Finding ExamineGpus(const Config& config, const Facts& facts);
// Where it matters that gpus.indexOrder is right.
Finding ExamineGpuOrder(const Config& config, const Facts& facts);

}  // namespace berth::doctor
