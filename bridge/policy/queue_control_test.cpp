#include "bridge/policy/queue_control.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace berth {
namespace {

const Time kAfternoon = ParseTime("2030-01-20T14:30:00Z").value();

TEST(QueueControl, NiceIsASignedNumberInSlurmsRange) {
  EXPECT_EQ(ParseNice("100"), 100);
  EXPECT_EQ(ParseNice("+7"), 7);
  EXPECT_EQ(ParseNice("-2147483645"), -kMostNice);
  for (const char* bad : {"", "-", "--1", "1.5", "low", "2147483646"})
    EXPECT_FALSE(ParseNice(bad)) << bad;
}

TEST(QueueControl, ADependencyNamesJobsByTheirIds) {
  const std::pair<const char*, const char*> cases[] = {
      {"12", "afterany:12"},
      {"AfterOK:12:13, afternotok:14_2", "afterok:12:13,afternotok:14_2"},
      {"after:12+5 ? aftercorr:13_*", "after:12+5?aftercorr:13_*"}};
  for (const auto& [given, meant] : cases) EXPECT_EQ(ParseDependency(given), meant);
  // A shell leaves the first two where a variable is not set.
  for (const char* bad :
       {"afterok:", "afterok:12:", "afterok", "afterok:0", "afterok:train", "afterok:1 2",
        "singleton", "expand:12", "afterok:12+5", "afterok:1,afterok:2?afterok:3", ","}) {
    EXPECT_FALSE(ParseDependency(bad)) << bad;
  }
}

TEST(QueueControl, BeginTakesSbatchsForms) {
  const std::tuple<const char*, const char*, bool> cases[] = {
      {"now", "2030-01-20T14:30:00Z", false},
      {"now+60", "2030-01-20T14:31:00Z", false},
      {"Now + 1 hour", "2030-01-20T15:30:00Z", false},
      {"now+90m", "2030-01-20T16:00:00Z", false},
      {"now+2weeks", "2030-02-03T14:30:00Z", false},
      {"16:00", "2030-01-20T16:00:00Z", true},
      {"9:15:30", "2030-01-21T09:15:30Z", true},
      {"4PM", "2030-01-20T16:00:00Z", true},
      {"12:30am", "2030-01-21T00:30:00Z", true},
      {"noon", "2030-01-21T12:00:00Z", true},
      {"tomorrow", "2030-01-21T00:00:00Z", true},
      {"2030-02-01", "2030-02-01T00:00:00Z", true},
      {"2030-02-01T08:00", "2030-02-01T08:00:00Z", true},
      {"2030-02-01T08:00:05Z", "2030-02-01T08:00:05Z", false},
      {"2030-02-01T08:00-05:00", "2030-02-01T13:00:00Z", false}};
  for (const auto& [given, meant, assumes_utc] : cases) {
    const auto begin = ParseBegin(given, kAfternoon);
    ASSERT_TRUE(begin) << given;
    EXPECT_EQ(FormatTime(begin->time), meant) << given;
    EXPECT_EQ(begin->assumes_utc, assumes_utc) << given;
  }
  for (const char* bad : {"16", "24:00", "13pm", "now+", "now-5", "now+1month", "now+99999weeks",
                          "2030-02-30", "01/02/30", "soon"}) {
    EXPECT_FALSE(ParseBegin(bad, kAfternoon)) << bad;
  }
}

TEST(QueueControl, ATimeOfDayIsItsNextOccurrence) {
  EXPECT_TRUE(rc::check([] {
    const int minutes = *rc::gen::resize(100, rc::gen::inRange(0, 24 * 60));
    const Time now = kAfternoon + Seconds(*rc::gen::resize(100, rc::gen::inRange(0, 86400)));
    const std::string clock = fmt::format("{:02}:{:02}", minutes / 60, minutes % 60);
    const Time time = ParseBegin(clock, now).value().time;
    RC_ASSERT(time >= now && time < now + std::chrono::days(1));
    RC_ASSERT(FormatTime(time).substr(11, 5) == clock);
  }));
}

}  // namespace
}  // namespace berth
