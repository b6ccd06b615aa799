#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace berth {

using Duration = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using Time = std::chrono::sys_time<Duration>;

// RFC 3339 in UTC, to the second: 2026-01-02T03:04:05Z.
std::string FormatTime(Time time);
// With six decimals, as Leases and Events require.
std::string FormatMicroTime(Time time);
std::optional<Time> ParseTime(std::string_view text);

}  // namespace berth
