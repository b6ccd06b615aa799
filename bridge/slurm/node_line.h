#pragma once

#include <string>

#include "bridge/model/slurm_cluster.h"

namespace berth::slurm {

// The node as a line of slurm.conf, which is how Slurm is told to create one.
std::string NodeLineOf(const ExternalNode& node);

}  // namespace berth::slurm
