#include "bridge/model/hostlist.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include "bridge/model/number.h"

namespace berth {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kLongestName = 253;
constexpr std::string_view kSeparators = ", \t";

tl::unexpected<std::string> TooMany(std::size_t most) {
  return Fail("it names more than " + std::to_string(most) + " nodes");
}

bool IsNameCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '.' || c == '_';
}

std::optional<std::uint32_t> Number(std::string_view text) {
  return text.size() > 16 ? std::nullopt : ParseNumber<std::uint32_t>(text);
}

// "01-03,7" gives 01 02 03 7: the lower bound sets the width.
Result<Names> ExpandRanges(std::string_view ranges, std::size_t most) {
  Names numbers;
  for (std::size_t start = 0; start <= ranges.size();) {
    const std::size_t end = std::min(ranges.find(',', start), ranges.size());
    const std::string_view range = ranges.substr(start, end - start);
    const std::size_t dash = range.find('-');
    const std::string_view low = range.substr(0, dash);
    const auto first = Number(low);
    const auto last = dash == std::string_view::npos ? first : Number(range.substr(dash + 1));
    if (!first || !last || *first > *last) {
      return Fail("brackets must hold numbers and rising ranges, as in gpu[01-03,7]");
    }
    if (numbers.size() + (*last - *first) >= most) return TooMany(most);
    for (std::uint64_t number = *first; number <= *last; ++number) {
      const std::string digits = std::to_string(number);
      numbers.push_back(std::string(std::max(low.size(), digits.size()) - digits.size(), '0') +
                        digits);
    }
    start = end + 1;
  }
  return numbers;
}

// Takes from `rest` the next run of plain characters, or the next pair of brackets.
Result<Names> TakePart(std::string_view& rest, std::size_t most) {
  if (rest.front() == '[') {
    const std::size_t close = rest.find(']');
    if (close == std::string_view::npos) return Fail("a [ is not closed");
    const std::string_view ranges = rest.substr(1, close - 1);
    rest.remove_prefix(close + 1);
    return ExpandRanges(ranges, most);
  }
  const std::string plain(rest.begin(),
                          std::find_if_not(rest.begin(), rest.end(), IsNameCharacter));
  if (plain.empty()) return Fail("a node name has only letters, digits, '-', '.' and '_'");
  rest.remove_prefix(plain.size());
  return Names{plain};
}

Result<Names> TakePattern(std::string_view& rest, std::size_t most) {
  Names names{""};
  std::string common;  // What every name goes on with. Held back, so that it costs one pass.
  while (!rest.empty() && kSeparators.find(rest.front()) == std::string_view::npos) {
    const Result<Names> endings = TakePart(rest, most);
    if (!endings) return endings;
    if (endings->size() == 1) {
      common += endings->front();
      continue;
    }
    if (names.size() * endings->size() > most) return TooMany(most);
    if (common.size() > kLongestName) break;
    Names longer;
    for (const std::string& name : names) {
      for (const std::string& ending : *endings) longer.push_back(name + common + ending);
    }
    names = std::move(longer);
    common.clear();
  }
  for (std::string& name : names) {
    name += common;
    if (name.size() > kLongestName) return Fail("a node name is longer than 253 characters");
  }
  return names;
}

// Slurm refuses a range of 65,536 names.
constexpr std::size_t kLongestRange = 10'000;

// The name that comes next in a range; empty if it has no number at its end, or only nines.
std::string Successor(std::string name) {
  for (auto digit = name.rbegin(); digit != name.rend() && *digit >= '0' && *digit <= '9';
       ++digit) {
    if (*digit != '9') {
      ++*digit;
      return name;
    }
    *digit = '0';
  }
  return "";
}

}  // namespace

std::string FormatHostList(const std::vector<std::string>& names) {
  std::string list;
  for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
    const std::string& name = names[first];
    const std::size_t stem = name.find_last_not_of("0123456789") + 1;
    while (stem > 0 && name.size() - stem <= 9 && last - first < kLongestRange &&
           last + 1 < names.size() && names[last + 1] == Successor(names[last])) {
      ++last;
    }
    if (first > 0) list += ',';
    list += last == first ? name
                          : name.substr(0, stem) + '[' + name.substr(stem) + '-' +
                                names[last].substr(stem) + ']';
  }
  return list;
}

Result<std::vector<std::string>> ExpandHostList(std::string_view list, std::size_t most) {
  Names all;
  while (true) {
    list.remove_prefix(std::min(list.find_first_not_of(kSeparators), list.size()));
    if (list.empty()) return all;
    const Result<Names> names = TakePattern(list, most);
    if (!names) return names;
    if (all.size() + names->size() > most) return TooMany(most);
    all.insert(all.end(), names->begin(), names->end());
  }
}

}  // namespace berth
