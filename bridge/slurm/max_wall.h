#pragma once

#include "bridge/model/job.h"
#include "bridge/slurm/call.h"

namespace berth::slurm {

// The longest time limit that the job's QOS, its partition's QOS and its association allow. Slurm
// applies these neither in a will-run test nor to an edit by root.
SlurmResult<std::uint32_t> ReadMaxWall(const Job& job, const partition_info_msg_t& partitions);

}  // namespace berth::slurm
