#include "bridge/policy/time_limit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bridge/policy/text.h"

namespace berth {
namespace {

using std::chrono::ceil;
using std::chrono::minutes;

// Any sum of these still fits, and is far beyond the longest limit.
constexpr std::uint64_t kLargestPart = 1'000'000'000'000;
constexpr std::size_t kLongestTimeLimit = 64;

std::optional<std::uint64_t> SecondsInSlurmsForm(std::string_view value) {
  std::string shape;
  std::vector<std::uint64_t> numbers;
  for (std::size_t start = 0; start <= value.size();) {
    const std::size_t end = std::min(value.find_first_of("-:", start), value.size());
    const auto number = text::ParseWhole(value.substr(start, end - start), kLargestPart);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
    shape += value.substr(end, 1);
    start = end + 1;
  }
  constexpr std::string_view kShapes[] = {"", ":", "::", "-", "-:", "-::"};
  if (std::ranges::count(kShapes, shape) == 0) return std::nullopt;

  constexpr std::uint64_t kUnits[] = {86400, 3600, 60, 1};
  std::size_t unit = shape.starts_with('-') ? 0 : shape == "::" ? 1 : 2;
  std::uint64_t seconds = 0;
  for (const std::uint64_t number : numbers) seconds += number * kUnits[unit++];
  return seconds;
}

std::optional<std::uint64_t> SecondsWithUnits(std::string_view value) {
  static const text::Units kSeconds{{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"w", 604800}};
  const auto seconds = text::ParseWithUnits(value, kSeconds);
  if (!seconds) return std::nullopt;
  return static_cast<std::uint64_t>(std::ceil(std::min<double>(*seconds, kLargestPart)));
}

}  // namespace

Result<std::uint32_t> ParseTimeLimit(std::string_view text) {
  if (text::Contains({"unlimited", "infinite", "-1"}, text::Lower(text))) return kUnlimitedMinutes;
  auto seconds = SecondsInSlurmsForm(text);
  if (!seconds && text.size() <= kLongestTimeLimit) seconds = SecondsWithUnits(text);
  if (!seconds) {
    return Fail(
        "use minutes, M:S, H:M:S, D-H, D-H:M, D-H:M:S, units as in 90m or 2h, or UNLIMITED");
  }
  const std::uint64_t limit = (*seconds + 59) / 60;
  if (limit > kMostMinutes) {
    return Fail(
        fmt::format("Slurm's clock overflows on long limits: use at most {} years ({} "
                    "minutes), or UNLIMITED",
                    kMostYears, kMostMinutes));
  }
  return limit == 0 ? kUnlimitedMinutes : static_cast<std::uint32_t>(limit);
}

std::uint32_t LongestAllowed(const std::string& partitions, const Surroundings& surroundings) {
  const std::vector<std::string> names =
      text::Split(partitions.empty() ? surroundings.default_partition : partitions);
  std::uint32_t longest = kUnlimitedMinutes;
  for (const SlurmPartition& partition : surroundings.partitions) {
    if (!names.empty() && !text::Contains(names, partition.name)) continue;
    longest = std::min(longest, partition.max_minutes.value_or(longest));
  }
  return longest;
}

std::optional<std::uint32_t> LimitForDeadline(const Pod& pod, const std::string& partitions,
                                              const Surroundings& surroundings) {
  std::optional<Seconds> deadline = pod.active_deadline;
  for (const PodOwner& owner : surroundings.owners) {
    if (!deadline) deadline = owner.active_deadline;
  }
  if (!deadline) return std::nullopt;
  // Kubernetes must be first, so that the pod fails with DeadlineExceeded and is not deleted.
  const auto limit = ceil<minutes>(*deadline + pod.grace_period + Seconds(1)).count();
  if (limit > std::min(LongestAllowed(partitions, surroundings), kMostMinutes)) return std::nullopt;
  return limit;
}

std::optional<std::uint32_t> ImpliedTimeLimit(const Pod& pod, const std::string& partitions,
                                              const Surroundings& surroundings) {
  const auto for_deadline = LimitForDeadline(pod, partitions, surroundings);
  if (for_deadline || surroundings.parent == nullptr) return for_deadline;
  const std::uint32_t longest = LongestAllowed(partitions, surroundings);
  if (!surroundings.parent->end) return longest;
  const auto left = ceil<minutes>(*surroundings.parent->end - surroundings.now).count();
  return std::clamp<std::int64_t>(left, 1, std::max(1U, std::min(longest, kMostMinutes)));
}

}  // namespace berth
