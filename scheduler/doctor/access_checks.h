#pragma once

#include "scheduler/doctor/checks.h"

// Whom each namespace's pods may be. Both need Slurm's settings, the namespaces and the pods.
namespace berth::doctor {

// The namespaces that have pods for Berth, and would give those or their successors no job.
Finding ExamineAccess(const Config& config, const Facts& facts);
Finding ExamineRoot(const Config& config, const Facts& facts);

}  // namespace berth::doctor
