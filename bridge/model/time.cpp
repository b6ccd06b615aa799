#include "bridge/model/time.h"

#include <fmt/core.h>

namespace berth {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// In `shape`, 0 stands for any digit.
bool HasShape(std::string_view text, std::string_view shape) {
  if (text.size() != shape.size()) return false;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == '0' ? !IsDigit(text[i]) : text[i] != shape[i]) return false;
  }
  return true;
}

int ValueOf(std::string_view digits) {
  int value = 0;
  for (const char digit : digits) value = value * 10 + (digit - '0');
  return value;
}

std::optional<std::chrono::minutes> ParseZone(std::string_view zone) {
  if (zone == "Z") return std::chrono::minutes(0);
  if (!HasShape(zone, "+00:00") && !HasShape(zone, "-00:00")) return std::nullopt;
  const int hours = ValueOf(zone.substr(1, 2));
  const int minutes = ValueOf(zone.substr(4, 2));
  if (hours > 23 || minutes > 59) return std::nullopt;
  return std::chrono::minutes((zone[0] == '-' ? -1 : 1) * (hours * 60 + minutes));
}

}  // namespace

std::string FormatTime(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

std::string FormatMicroTime(Time time) {
  std::string text = FormatTime(time);
  text.pop_back();
  const Duration fraction = time - std::chrono::floor<Seconds>(time);
  return fmt::format("{}.{:03}000Z", text, fraction.count());
}

std::optional<Time> ParseTime(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!HasShape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  const auto date = std::chrono::year(ValueOf(text.substr(0, 4))) / ValueOf(text.substr(5, 2)) /
                    ValueOf(text.substr(8, 2));
  const int hours = ValueOf(text.substr(11, 2));
  const int minutes = ValueOf(text.substr(14, 2));
  const int seconds = ValueOf(text.substr(17, 2));
  if (!date.ok() || hours > 23 || minutes > 59 || seconds > 59) return std::nullopt;

  text.remove_prefix(kShape.size());
  Duration fraction{0};
  if (text.size() >= 2 && text[0] == '.' && IsDigit(text[1])) {
    text.remove_prefix(1);
    for (int weight = 100; !text.empty() && IsDigit(text[0]); weight /= 10) {
      fraction += Duration((text[0] - '0') * weight);
      text.remove_prefix(1);
    }
  }
  const auto zone = ParseZone(text);
  if (!zone) return std::nullopt;
  return std::chrono::sys_days(date) + Seconds(hours * 3600 + minutes * 60 + seconds) + fraction -
         *zone;
}

}  // namespace berth
