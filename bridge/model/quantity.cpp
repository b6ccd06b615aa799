#include "bridge/model/quantity.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

namespace berth {
namespace {

constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

struct Scale {
  std::int64_t tens = 0;
  int kibis = 0;
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const auto index = std::string_view("num kMGTPE").find(suffix[0]);
    if (index == std::string_view::npos || suffix == " ") return std::nullopt;
    return Scale{.tens = 3 * (static_cast<std::int64_t>(index) - 3)};
  }
  if (suffix.size() == 2 && suffix[1] == 'i') {
    const auto index = std::string_view("KMGTPE").find(suffix[0]);
    if (index == std::string_view::npos) return std::nullopt;
    return Scale{.kibis = static_cast<int>(index) + 1};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  const bool negative = suffix[1] == '-';
  suffix.remove_prefix(negative || suffix[1] == '+' ? 2 : 1);
  std::uint32_t exponent = 0;
  const char* end = suffix.data() + suffix.size();
  const auto parsed = std::from_chars(suffix.data(), end, exponent);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return Scale{.tens = negative ? -std::int64_t{exponent} : std::int64_t{exponent}};
}

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// Long multiplication keeps 0.1Ei exact, which no built-in type does.
void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * 1024;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

// digits * 10^tens, rounded up and saturated.
std::int64_t ShiftedValue(std::string_view digits, std::int64_t tens) {
  digits.remove_prefix(std::min(digits.size(), digits.find_first_not_of('0')));
  if (digits.empty()) return 0;
  const std::int64_t whole_digits = std::ssize(digits) + tens;
  if (whole_digits <= 0) return 1;
  std::int64_t value = 0;
  for (std::int64_t i = 0; i < whole_digits; ++i) {
    const int digit = i < std::ssize(digits) ? digits[i] - '0' : 0;
    if (value > (kMost - digit) / 10) return kMost;
    value = value * 10 + digit;
  }
  const bool has_rest = digits.find_first_not_of('0', whole_digits) != std::string_view::npos;
  return has_rest && value < kMost ? value + 1 : value;
}

}  // namespace

Quantity Quantity::Whole(std::int64_t units) {
  if (units > kMost / 1000) return {kMost};
  if (units < -kMost / 1000) return {-kMost};
  return {units * 1000};
}

std::int64_t Quantity::RoundedUp() const { return milli / 1000 + (milli % 1000 > 0 ? 1 : 0); }

Quantity& Quantity::operator+=(Quantity other) {
  if (__builtin_add_overflow(milli, other.milli, &milli)) milli = other.milli > 0 ? kMost : -kMost;
  return *this;
}

Result<Quantity> ParseQuantity(std::string_view text) {
  std::string_view rest = text;
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  std::string digits(TakeDigits(rest));
  std::string_view fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = TakeDigits(rest);
    digits += fraction;
  }
  const auto scale = ParseSuffix(rest);
  if (digits.empty() || !scale) {
    return Fail("\"" + std::string(text.substr(0, 64)) +
                "\" is not a quantity; write a number with an optional suffix, such as 2, 500m, "
                "1.5Gi or 1e9");
  }
  for (int i = 0; i < scale->kibis; ++i) MultiplyBy1024(digits);
  const std::int64_t milli = ShiftedValue(digits, scale->tens + 3 - std::ssize(fraction));
  return Quantity{negative ? -milli : milli};
}

std::string FormatQuantity(Quantity amount) {
  if (amount.milli % 1000 != 0) return std::to_string(amount.milli) + "m";
  std::int64_t units = amount.milli / 1000;
  const char* suffix = "";
  for (const char* larger : {"Ki", "Mi", "Gi", "Ti"}) {
    if (units == 0 || units % 1024 != 0) break;
    units /= 1024;
    suffix = larger;
  }
  return std::to_string(units) + suffix;
}

Quantity AmountOf(const Resources& resources, std::string_view name) {
  const auto found = resources.find(name);
  return found == resources.end() ? Quantity{} : found->second;
}

}  // namespace berth
