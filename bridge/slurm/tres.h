#pragma once

#include <cstdint>
#include <string_view>

namespace berth::slurm {

// GPUs in a node's Gres, such as "gpu:a100:4(S:0,1),gpu:t4:2,nic:1".
std::uint32_t GpusInGres(std::string_view gres);

// GPUs in a job's TresPerNode, such as "gres:gpu:a100:2" or "gres/gpu=2,gres/nic".
std::uint32_t GpusInRequest(std::string_view tres);

// GPUs in a job's TRES, such as "cpu=2,gres/gpu=1,gres/gpu:a100=1".
std::uint32_t GpusInTres(std::string_view tres);

}  // namespace berth::slurm
