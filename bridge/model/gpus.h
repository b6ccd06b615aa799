#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/quantity.h"

// GPUs and other devices, as Kubernetes names them and as Slurm counts them.
namespace berth {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
inline constexpr std::string_view kWholeGpuResources[] = {kNvidiaGpu, "amd.com/gpu"};
// Followed by a profile, such as 1g.5gb.
inline constexpr std::string_view kMigResourcePrefix = "nvidia.com/mig-";
// Followed by the name of a DeviceClass.
inline constexpr std::string_view kDeviceClassPrefix = "deviceclass.resource.kubernetes.io/";

// Whether Slurm counts the resource as gres/gpu.
inline bool IsGpu(std::string_view resource) {
  return resource == kWholeGpuResources[0] || resource == kWholeGpuResources[1] ||
         resource.starts_with(kMigResourcePrefix);
}

// Of every kind together.
inline std::uint64_t GpusAmong(const Resources& resources) {
  Quantity gpus;
  for (const auto& [name, amount] : resources) {
    if (IsGpu(name)) gpus += amount;
  }
  return std::max<std::int64_t>(gpus.RoundedUp(), 0);
}

inline constexpr std::string_view kGpuGres = "gpu";

// An amount of one of Slurm's generic resources.
struct Gres {
  std::string name;
  std::string type;
  std::uint64_t count = 1;
  // Of a grant: which of the node's devices it has. Empty where gres.conf names no files.
  std::vector<std::uint32_t> indexes;
  bool operator==(const Gres&) const = default;
};

}  // namespace berth
