#include "bridge/policy/text.h"

#include <arpa/inet.h>
#include <algorithm>
#include <numeric>
#include "bridge/model/number.h"

namespace berth::text {
namespace {

bool IsLowerOrDigit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

// Lower-case letters and digits, with `inner` characters allowed between them.
bool IsWord(std::string_view text, std::string_view inner, std::size_t longest) {
  return !text.empty() && text.size() <= longest && IsLowerOrDigit(text.front()) &&
         IsLowerOrDigit(text.back()) && std::all_of(text.begin(), text.end(), [&](char c) {
           return IsLowerOrDigit(c) || inner.find(c) != std::string_view::npos;
         });
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\r";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    const std::string_view piece = Trim(text.substr(start, end - start));
    if (!piece.empty()) pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::string Join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string joined;
  for (const std::string& piece : pieces) {
    if (&piece != &pieces.front()) joined += separator;
    joined += piece;
  }
  return joined;
}

bool Contains(const std::vector<std::string>& list, std::string_view item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

bool Mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return text.find(word) != text.npos; });
}

bool HasControlCharacter(std::string_view text) {
  unsigned char previous = 0;
  for (const unsigned char c : text) {
    const bool is_c1 = previous == 0xc2 && c >= 0x80 && c <= 0x9f;
    if (c < 0x20 || c == 0x7f || is_c1) return true;
    previous = c;
  }
  return false;
}

std::string Quote(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const unsigned char c : text.substr(0, kLongest)) {
    if (c == '\n') {
      quoted += "\\n";
    } else if (c < 0x20 || c >= 0x7f) {
      quoted += {'\\', 'x', kHex[c >> 4], kHex[c & 15]};
    } else {
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += static_cast<char>(c);
    }
  }
  return quoted + (text.size() > kLongest ? "...\"" : "\"");
}

std::optional<std::uint64_t> ParseWhole(std::string_view text, std::uint64_t most) {
  const auto number = ParseNumber<std::uint64_t>(text);
  return number <= most ? number : std::nullopt;
}

std::optional<double> ParseWithUnits(std::string_view text, const Units& units) {
  constexpr std::string_view kDigits = "0123456789.";
  double total = 0;
  do {
    const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
    text.remove_prefix(digits.size());
    const std::string_view word = text.substr(0, text.find_first_of(kDigits));
    text.remove_prefix(word.size());
    const auto number = ParseNumber<double>(digits);
    const auto unit = units.find(Trim(word));
    if (!number || unit == units.end()) return std::nullopt;
    total += *number * unit->second;
  } while (!text.empty());
  return total;
}

std::optional<bool> ParseBool(std::string_view text) {
  const std::string word = Lower(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return {};
}

std::size_t Distance(std::string_view a, std::string_view b) {
  constexpr std::size_t kLongest = 100;  // Bounds the work; no real key is longer.
  const std::string from = Lower(a.substr(0, kLongest));
  const std::string to = Lower(b.substr(0, kLongest));
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string Nearest(std::string_view word, const std::vector<std::string>& candidates) {
  std::size_t least = SIZE_MAX;
  std::string nearest;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = Distance(word, candidate);
    if (distance >= least) continue;
    least = distance;
    nearest = candidate;
  }
  return nearest;
}

bool IsIpv4(std::string_view text) {
  in_addr address{};
  return !HasControlCharacter(text) && inet_pton(AF_INET, std::string(text).c_str(), &address) == 1;
}

bool IsIpv6(std::string_view text) {
  in6_addr address{};
  return !HasControlCharacter(text) &&
         inet_pton(AF_INET6, std::string(text).c_str(), &address) == 1;
}

bool IsDnsLabel(std::string_view text) { return IsWord(text, "-", 63); }
bool IsDnsName(std::string_view text) { return IsWord(text, "-.", 253); }
bool IsLabelValue(std::string_view text) { return text.empty() || IsWord(Lower(text), "-._", 63); }

bool IsQualifiedName(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash != std::string_view::npos && !IsDnsName(text.substr(0, slash))) return false;
  const std::string_view name = text.substr(slash + 1);
  return !name.empty() && IsLabelValue(name);
}

}  // namespace berth::text
