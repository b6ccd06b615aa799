#pragma once

#include <optional>
#include <string_view>

#include "bridge/policy/plan.h"

// A placeholder's time limit, in minutes.
namespace berth {

// As sbatch --time reads it, or with units as in 90m. Seconds round up, and zero is no limit.
[[nodiscard]] Result<std::uint32_t> ParseTimeLimit(std::string_view text);

// The longest limit that all of the partitions allow. `partitions` is a comma list, or empty.
std::uint32_t LongestAllowed(const std::string& partitions, const Surroundings& surroundings);

// One that outlasts the pod's deadline, if it has one and the partitions allow that.
std::optional<std::uint32_t> LimitForDeadline(const Pod& pod, const std::string& partitions,
                                              const Surroundings& surroundings);

// For a pod that gives no limit: the one for its deadline, or else one that outlasts its parent
// job.
std::optional<std::uint32_t> ImpliedTimeLimit(const Pod& pod, const std::string& partitions,
                                              const Surroundings& surroundings);

}  // namespace berth
