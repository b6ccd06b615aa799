#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "bridge/model/result.h"

namespace berth::agent {

// The kubelet gives a pod's own cgroup the sum of its containers' quotas, and NRI cannot change
// that. This raises it to so many whole CPUs. `cgroup` is a path, or the name of a systemd slice.
[[nodiscard]] Result<void> RaisePodQuota(const std::filesystem::path& cgroup_root,
                                         const std::string& cgroup, std::size_t cpus);

}  // namespace berth::agent
