#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bridge/model/result.h"
#include "bridge/model/time.h"

// The settings that say when a job may start, in the forms that sbatch takes.
namespace berth {

inline constexpr std::int32_t kMostNice = 2'147'483'645;

[[nodiscard]] Result<std::int32_t> ParseNice(std::string_view text);

// Returns it with each condition's type spelt out, as in afterok:12:13,afterany:14.
[[nodiscard]] Result<std::string> ParseDependency(std::string_view text);

struct Begin {
  Time time;
  bool assumes_utc = false;  // The text is of a wall clock, and names no zone.
};
// Counts from `now`.
[[nodiscard]] Result<Begin> ParseBegin(std::string_view text, Time now);

}  // namespace berth
