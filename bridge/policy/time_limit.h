#pragma once

#include <optional>
#include <string_view>

#include "bridge/policy/plan.h"

// A placeholder's time limit, in minutes.
namespace berth {

// As sbatch --time reads it, or with units as in 90m. Seconds round up, and zero is no limit.
[[nodiscard]] Result<std::uint32_t> ParseTimeLimit(std::string_view text);

// For a pod that gives no limit: one that outlasts its deadline, or else its parent job, where the
// partitions that it may go to allow that.
std::optional<std::uint32_t> ImpliedTimeLimit(const Pod& pod, const std::string& partitions,
                                              const Surroundings& surroundings);

}  // namespace berth
