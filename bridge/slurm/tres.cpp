#include "bridge/slurm/tres.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/number.h"

namespace berth::slurm {
namespace {

// Splits at commas, and drops whatever stands in parentheses.
std::vector<std::string> Entries(std::string_view list) {
  std::vector<std::string> entries(1);
  bool in_parentheses = false;
  for (const char c : list) {
    if (c == '(' || c == ')') {
      in_parentheses = c == '(';
    } else if (!in_parentheses && c == ',') {
      entries.emplace_back();
    } else if (!in_parentheses) {
      entries.back() += c;
    }
  }
  return entries;
}

std::optional<std::uint32_t> CountAfter(char separator, std::string_view entry) {
  return ParseNumber<std::uint32_t>(entry.substr(entry.rfind(separator) + 1));
}

}  // namespace

std::uint32_t GpusInGres(std::string_view gres) {
  std::uint32_t total = 0;
  for (const std::string& entry : Entries(gres)) {
    if (entry == "gpu" || entry.starts_with("gpu:")) total += CountAfter(':', entry).value_or(1);
  }
  return total;
}

std::uint32_t GpusInRequest(std::string_view tres) {
  std::uint32_t total = 0;
  for (std::string& entry : Entries(tres)) {
    if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.erase(0, 5);
    std::ranges::replace(entry, '=', ':');
    total += GpusInGres(entry);
  }
  return total;
}

std::uint32_t GpusInTres(std::string_view tres) {
  // A site may track the total, each type, or both.
  std::uint32_t untyped = 0;
  std::uint32_t typed = 0;
  for (const std::string& entry : Entries(tres)) {
    if (entry.starts_with("gres/gpu=")) untyped = CountAfter('=', entry).value_or(0);
    if (entry.starts_with("gres/gpu:")) typed += CountAfter('=', entry).value_or(0);
  }
  return std::max(untyped, typed);
}

}  // namespace berth::slurm
