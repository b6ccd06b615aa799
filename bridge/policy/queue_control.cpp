#include "bridge/policy/queue_control.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bridge/model/job.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

using std::chrono::days;
using std::chrono::hours;

constexpr std::size_t kLongestDependency = 16384;
constexpr std::size_t kLongestBegin = 64;

std::string WithoutSpaces(std::string_view value) {
  return text::Join(text::Split(text::Lower(value), " "), "");
}

// The text before the first `mark`, and that after it if there is one.
std::pair<std::string_view, std::optional<std::string_view>> Cut(std::string_view value,
                                                                 char mark) {
  const std::size_t at = value.find(mark);
  if (at == value.npos) return {value, std::nullopt};
  return {value.substr(0, at), value.substr(at + 1)};
}

// 12, or a task of an array: 12_3 or 12_*. After `after`, minutes may follow: 12+5.
bool IsAwaitedJob(std::string_view word, bool may_have_delay) {
  const auto [job, delay] = Cut(word, '+');
  const auto [id, task] = Cut(job, '_');
  return text::ParseWhole(id, kMostId).value_or(0) > 0 &&
         (!task || task == "*" || text::ParseWhole(*task, kMostId)) &&
         (!delay || (may_have_delay && text::ParseWhole(*delay, kMostMinutes)));
}

// Empty if it is none.
std::string ReadCondition(const std::string& condition) {
  static const std::vector<std::string> kTypes{"after",      "afterany",  "afterok",
                                               "afternotok", "aftercorr", "afterburstbuffer"};
  std::vector<std::string> words = text::Split(condition, ":");
  if (words.empty() || text::Join(words, ":") != condition) return "";
  if (!text::Contains(kTypes, words.front())) words.insert(words.begin(), "afterany");
  const auto is_job = [&](const std::string& word) {
    return IsAwaitedJob(word, words[0] == "after");
  };
  return words.size() > 1 && std::all_of(words.begin() + 1, words.end(), is_job)
             ? text::Join(words, ":")
             : "";
}

// 60, 90minutes, 1hour: a unit may be cut short.
std::optional<Seconds> ReadDelay(std::string_view value) {
  constexpr std::pair<std::string_view, std::uint64_t> kUnits[] = {
      {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
  const std::size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
  for (const auto& [unit, seconds] : kUnits) {
    if (!unit.starts_with(value.substr(digits))) continue;
    const auto count = text::ParseWhole(value.substr(0, digits), kMostMinutes * 60ULL / seconds);
    return count ? std::optional(Seconds(*count * seconds)) : std::nullopt;
  }
  return std::nullopt;
}

// 16:00, 16:00:30, 4:00pm or teatime.
std::optional<Seconds> ReadTimeOfDay(std::string_view value) {
  static const std::map<std::string_view, int> kNamedHours{
      {"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};
  if (kNamedHours.contains(value)) return hours(kNamedHours.at(value));
  const bool is_pm = value.ends_with("pm");
  const bool has_half = is_pm || value.ends_with("am");
  if (has_half) value.remove_suffix(2);
  const auto [hour_text, rest] = Cut(value, ':');
  const auto [minute_text, second_text] = Cut(rest.value_or(has_half ? "0" : ""), ':');
  const auto hour = text::ParseWhole(hour_text, has_half ? 12 : 23);
  const auto minute = text::ParseWhole(minute_text, 59);
  const auto second = text::ParseWhole(second_text.value_or("0"), 59);
  if (!hour || !minute || !second) return std::nullopt;
  return Seconds((has_half ? *hour % 12 + (is_pm ? 12 : 0) : *hour) * 3600 + *minute * 60 +
                 *second);
}

// 2027-01-20, and then perhaps T16:00 or T16:00:30, and then perhaps a zone.
std::optional<Begin> ReadDate(std::string_view value) {
  const auto [date, rest] = Cut(value, 't');
  const std::string_view clock = rest.value_or("00:00");
  const std::size_t zone_at = std::min(clock.find_first_of("z+-"), clock.size());
  const std::string_view zone = clock.substr(zone_at);
  const auto midnight =
      ParseTime(fmt::format("{}T00:00:00{}", date, zone.empty() || zone == "z" ? "Z" : zone));
  const auto time_of_day = ReadTimeOfDay(clock.substr(0, zone_at));
  if (!midnight || !time_of_day) return std::nullopt;
  return Begin{*midnight + *time_of_day, zone.empty()};
}

std::optional<Begin> ReadBegin(const std::string& value, Time now) {
  if (value == "now") return Begin{now};
  if (value.starts_with("now+")) {
    const auto delay = ReadDelay(std::string_view(value).substr(4));
    return delay ? std::optional(Begin{now + *delay}) : std::nullopt;
  }
  const Time today = std::chrono::floor<days>(now);
  if (value == "today") return Begin{today};
  if (value == "tomorrow") return Begin{today + days(1), true};
  const auto time_of_day = ReadTimeOfDay(value);
  if (!time_of_day) return ReadDate(value);
  return Begin{today + *time_of_day + days(today + *time_of_day < now ? 1 : 0), true};
}

}  // namespace

Result<std::int32_t> ParseNice(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const auto size =
      text::ParseWhole(text.substr(is_negative || text.starts_with('+') ? 1 : 0), kMostNice);
  if (!size) return Fail(fmt::format("use a whole number from -{0} to {0}", kMostNice));
  return static_cast<std::int32_t>(*size) * (is_negative ? -1 : 1);
}

Result<std::string> ParseDependency(std::string_view text) {
  if (text.size() > kLongestDependency)
    return Fail(fmt::format("shorten it to {} bytes", kLongestDependency));
  const std::string_view separator = text::Mentions(text, {"?"}) ? "?" : ",";
  std::vector<std::string> conditions;
  for (const std::string& condition : text::Split(text::Lower(text), separator))
    conditions.push_back(ReadCondition(condition));
  if (!conditions.empty() && !text::Contains(conditions, ""))
    return text::Join(conditions, separator);
  return Fail(
      "use TYPE:JOB[:JOB...], as in afterok:12:13, with numeric ids and the type after, afterany, "
      "afterok, afternotok, aftercorr or afterburstbuffer. Join several by , for all or by ? for "
      "any, but not by both");
}

Result<Begin> ParseBegin(std::string_view text, Time now) {
  const auto begin =
      text.size() <= kLongestBegin ? ReadBegin(WithoutSpaces(text), now) : std::nullopt;
  if (begin) return *begin;
  return Fail(
      "use now+COUNT with seconds, minutes, hours, days or weeks, as in now+1hour; HH:MM[:SS]; or "
      "YYYY-MM-DD[THH:MM[:SS]], which may end in Z or a zone such as +01:00");
}

}  // namespace berth
