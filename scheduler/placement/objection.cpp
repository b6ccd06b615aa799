#include "scheduler/placement/objection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace berth::placement {
namespace {

// An event's message holds 1,024 characters.
constexpr std::size_t kMostClauses = 8;

}  // namespace

std::string Objection::Text() const { return fmt::format(fmt::runtime(format), first, second); }

std::string Tally::Summary(std::size_t available, std::size_t total) const {
  std::vector<std::pair<Objection, std::size_t>> commonest(counts_.begin(), counts_.end());
  std::stable_sort(commonest.begin(), commonest.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  commonest.resize(std::min(commonest.size(), kMostClauses));

  std::vector<std::string> clauses;
  for (const auto& [objection, count] : commonest) {
    clauses.push_back(fmt::format("{} {}", count, objection.Text()));
  }
  std::sort(clauses.begin(), clauses.end());
  if (counts_.size() > kMostClauses) {
    clauses.push_back(fmt::format("and {} more reason(s)", counts_.size() - kMostClauses));
  }
  return fmt::format("{}/{} nodes are available: {}.", available, total, fmt::join(clauses, ", "));
}

}  // namespace berth::placement
