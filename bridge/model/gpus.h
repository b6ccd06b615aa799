#pragma once

#include <algorithm>
#include <string_view>

// The Kubernetes resources that Slurm counts as gres/gpu.
namespace berth {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
inline constexpr std::string_view kGpuResources[] = {kNvidiaGpu, "amd.com/gpu"};

inline bool IsGpu(std::string_view resource) {
  return std::ranges::count(kGpuResources, resource) > 0;
}

}  // namespace berth
