#include "bridge/log/log.h"

#include <gmock/gmock.h>

namespace berth {
namespace {

TEST(Log, WritesOneEscapedLineAtOrAboveTheLevel) {
  testing::internal::CaptureStderr();
  Log(LogLevel::kDebug, "hidden");
  Log(LogLevel::kWarning, "a \"{}\"", {{"pod", "x\n\x1b\xff"}, {"job", "7"}});
  const std::string line = testing::internal::GetCapturedStderr();
  EXPECT_THAT(line.substr(0, 37), testing::MatchesRegex(R"(\{"time":"[-0-9]+T[:.0-9]+Z")"));
  EXPECT_EQ(line.substr(37), R"(,"level":"warning","msg":"a \"{}\"","pod":"x\n\u001b)"
                             "\xEF\xBF\xBD"
                             R"(","job":"7"})"
                             "\n");

  SetLogLevel(LogLevel::kDebug);
  testing::internal::CaptureStderr();
  Log(LogLevel::kDebug, "shown");
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("shown"));
}

}  // namespace
}  // namespace berth
