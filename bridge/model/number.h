#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace berth {

// The whole text must be a decimal number that fits T: no spaces, and no plus sign.
template <typename T>
std::optional<T> ParseNumber(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace berth
