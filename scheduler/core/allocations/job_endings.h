#pragma once

#include "bridge/model/job.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/protocol/reason.h"

// What the record of a job says of how it ended.
namespace berth::core {

// Slurm itself ends an allocation whose submitter has timed out or died: as CANCELLED if it was
// pending, and else as FAILED. A list can show it alive first, and only its age hints at the cause.
bool MayHaveEndedUnanswered(const Job& job);

// Whether a job that was there before this leader may have had a pod that did not get to stop.
bool MayHaveLeftAPod(const Job& job);

// Whether the job's mark says that Berth itself gave it back.
bool WasWithdrawn(const Job& job);

// Of a job that never came to be ready. Slurm does not say who cancelled a job, and a pod is not
// deleted on a guess.
bool MayBeSlurmsOwnCancellation(const Job& job, const SlurmSettings& settings);

// Somebody who cancels a job means its pods too, unless that was Berth, or Slurm for want of
// anybody to answer to.
bool WasCancelledByAPerson(const Job& job, bool adopted);

// Why Slurm has taken the job back.
Cause CauseOfEnd(const Job& job, const SlurmSettings& settings, bool was_ready);

}  // namespace berth::core
