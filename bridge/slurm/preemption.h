#pragma once

#include <string>
#include <vector>

#include "bridge/model/slurm_cluster.h"
#include "bridge/slurm/versions.h"

// Where Slurm's gang scheduler suspends jobs. It does nothing unless PreemptMode has GANG.
namespace berth::slurm {

Suspension SuspensionIn(const slurm_conf_t& conf, const partition_info_t& partition);

// Whether SuspendableQos can find any, so that the call for its input is worth making.
bool MaySuspendByQos(const slurm_conf_t& conf);
// Those that have PreemptMode=SUSPEND, and that some QOS may preempt.
std::vector<std::string> SuspendableQos(const slurm_conf_t& conf, const assoc_mgr_info_msg_t& info);

}  // namespace berth::slurm
