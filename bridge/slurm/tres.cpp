#include "bridge/slurm/tres.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/number.h"

namespace berth::slurm {
namespace {

// No node has that many devices of a kind, so a longer range is not worth expanding.
constexpr std::uint32_t kMostIndexes = 4096;

struct Entry {
  std::string text;
  std::string detail;  // What stands in its parentheses.
};

std::vector<Entry> Entries(std::string_view list) {
  if (list.empty()) return {};
  std::vector<Entry> entries(1);
  bool in_parentheses = false;
  for (const char c : list) {
    if (c == '(' || c == ')') {
      in_parentheses = c == '(';
    } else if (!in_parentheses && c == ',') {
      entries.emplace_back();
    } else {
      (in_parentheses ? entries.back().detail : entries.back().text) += c;
    }
  }
  return entries;
}

// Empty unless all of it can be read, such as "0,2-3".
std::vector<std::uint32_t> IndexesIn(std::string_view ranges) {
  std::vector<std::uint32_t> indexes;
  for (const auto& [range, detail] : Entries(ranges)) {
    const auto first = ParseNumber<std::uint32_t>(range.substr(0, range.find('-')));
    const auto last = ParseNumber<std::uint32_t>(range.substr(range.find('-') + 1));
    const bool ascends =
        first && last && *first <= *last && (indexes.empty() || indexes.back() < *first);
    if (!ascends || *last >= kMostIndexes) return {};
    for (std::uint32_t index = *first; index <= *last; ++index) indexes.push_back(index);
  }
  return indexes;
}

std::optional<std::uint32_t> CountAfter(char separator, std::string_view entry) {
  return ParseNumber<std::uint32_t>(entry.substr(entry.rfind(separator) + 1));
}

// What follows `name`, such as "cpu=", in a list with no parentheses.
std::string_view ValueInTres(std::string_view tres, std::string_view name) {
  for (; !tres.empty(); tres.remove_prefix(std::min(tres.find(','), tres.size() - 1) + 1)) {
    if (tres.starts_with(name)) return tres.substr(0, tres.find(',')).substr(name.size());
  }
  return {};
}

std::uint64_t MebibytesIn(std::string_view amount) {
  constexpr std::string_view kUnits = "MGTP";
  constexpr double kMostMebibytes = 1e15;
  const std::size_t unit = amount.empty() ? kUnits.npos : kUnits.find(amount.back());
  if (unit == kUnits.npos) return ParseNumber<std::uint64_t>(amount).value_or(0);
  amount.remove_suffix(1);
  const double mebibytes =
      std::ldexp(ParseNumber<double>(amount).value_or(0), static_cast<int>(10 * unit));
  return mebibytes > 0 && mebibytes < kMostMebibytes ? std::llround(mebibytes) : 0;
}

}  // namespace

std::vector<Gres> GresIn(std::string_view list) {
  std::vector<Gres> all;
  for (auto [text, detail] : Entries(list)) {
    if (text.empty()) continue;
    Gres& gres = all.emplace_back();
    if (detail.starts_with("CNT:")) {
      gres.count = CountAfter(':', detail).value_or(1);
    } else if (const auto count = CountAfter(':', text); count && text.find(':') != text.npos) {
      gres.count = *count;
      text.erase(text.rfind(':'));
    }
    gres.name = text.substr(0, text.find(':'));
    gres.type = text.substr(std::min(gres.name.size() + 1, text.size()));
    if (detail.starts_with("IDX:")) gres.indexes = IndexesIn(detail.substr(4));
  }
  return all;
}

bool HasGpuShares(std::string_view list) {
  return std::ranges::any_of(Entries(list), [](const Entry& entry) {
    std::string_view name = entry.text;
    if (name.starts_with("gres/")) name.remove_prefix(5);
    name = name.substr(0, name.find_first_of(":="));
    return name == "shard" || name == "mps";
  });
}

std::uint32_t GpusInGres(std::string_view list) {
  std::uint32_t total = 0;
  for (const Gres& gres : GresIn(list)) total += gres.name == kGpuGres ? gres.count : 0;
  return total;
}

std::uint32_t GpusInRequest(std::string_view tres) {
  std::uint32_t total = 0;
  for (auto& [entry, detail] : Entries(tres)) {
    if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.erase(0, 5);
    std::ranges::replace(entry, '=', ':');
    total += GpusInGres(entry);
  }
  return total;
}

std::uint32_t GpusInTres(std::string_view tres) {
  // Every job of every list comes here, and most have none.
  if (tres.find("gres/gpu") == tres.npos) return 0;
  // A site may track the total, each type, or both.
  std::uint32_t untyped = 0;
  std::uint32_t typed = 0;
  for (const auto& [entry, detail] : Entries(tres)) {
    if (entry.starts_with("gres/gpu=")) untyped = CountAfter('=', entry).value_or(0);
    if (entry.starts_with("gres/gpu:")) typed += CountAfter('=', entry).value_or(0);
  }
  return std::max(untyped, typed);
}

Tres AmountsInTres(std::string_view tres) {
  return {ParseNumber<std::uint64_t>(ValueInTres(tres, "cpu=")).value_or(0),
          MebibytesIn(ValueInTres(tres, "mem=")), GpusInTres(tres)};
}

}  // namespace berth::slurm
