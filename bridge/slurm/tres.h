#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bridge/model/job.h"

namespace berth::slurm {

// A node's Gres, or what a job has on one node, such as "gpu:h100:2(IDX:0,3),nic(CNT:1)".
std::vector<Gres> GresIn(std::string_view list);

// Whether a job's GRES or TRES has parts of GPUs: shards, or MPS.
bool HasGpuShares(std::string_view list);

// GPUs in a node's Gres, such as "gpu:a100:4(S:0,1),gpu:t4:2,nic:1".
std::uint32_t GpusInGres(std::string_view list);

// GPUs in a job's TresPerNode, such as "gres:gpu:a100:2" or "gres/gpu=2,gres/nic".
std::uint32_t GpusInRequest(std::string_view tres);

// GPUs in a job's TRES, such as "cpu=2,gres/gpu=1,gres/gpu:a100=1".
std::uint32_t GpusInTres(std::string_view tres);

// A job's TRES, such as "cpu=2,mem=1.50G,node=1,gres/gpu=1".
Tres AmountsInTres(std::string_view tres);

}  // namespace berth::slurm
