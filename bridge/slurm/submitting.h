#pragma once

#include <deque>

#include "bridge/model/slurm_result.h"
#include "bridge/slurm/description.h"

// The calls that take a described job. Each job that they return is as far as the reply tells.
namespace berth::slurm {

// One for each component of a job.
using Descriptions = std::deque<Description>;

// `starts_at_once`: the site runs nothing between a grant and the job's start.
SlurmResult<Job> Allocate(job_desc_msg_t& message, bool starts_at_once);
// Any heterogeneous job comes this way, since libslurm's call for such an allocation blocks.
SlurmResult<Job> SubmitBatch(Descriptions& components);
// Slurm's will-run test.
SlurmResult<Job> Estimate(Descriptions& components);

}  // namespace berth::slurm
