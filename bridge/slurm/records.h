#pragma once

#include <string>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/slurm/versions.h"

// From libslurm's records to Berth's.
namespace berth::slurm {

std::vector<std::string> NodesIn(const char* host_list);
// As far as the reply tells: it has no GPUs, and nothing for a job with several nodes.
NodeGrant DecodeGrant(const resource_allocation_response_msg_t& reply);
Job DecodeJob(const slurm_job_info_t& record);
SlurmNode DecodeNode(const node_info_t& record);
// `counts_memory` is what SelectTypeParameters says, unless a partition has its own.
std::vector<SlurmNode> DecodeNodes(const node_info_msg_t& nodes,
                                   const partition_info_msg_t& partitions, bool counts_memory);
std::vector<SlurmReservation> DecodeReservations(const reserve_info_msg_t& reservations);
SlurmSettings DecodeSettings(const slurm_conf_t& conf, const partition_info_msg_t& partitions);

// Whether a job is ready the moment it is granted: no Prolog to run, and no node to boot.
bool StartsAtOnce(const slurm_conf_t& conf);

}  // namespace berth::slurm
