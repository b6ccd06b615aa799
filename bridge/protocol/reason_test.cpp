#include "bridge/protocol/reason.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace berth {
namespace {

std::optional<WaitRecord> RecordIn(const std::string& text) {
  return ReadWaitRecord({.unscheduled_message = "why", .wait_record = text});
}

// Waiting pods hold this text. Never edit it.
TEST(WaitRecords, TheFirstFormatIsRead) {
  const Time time = ParseTime("2026-01-02T03:04:05Z").value();
  EXPECT_EQ(RecordIn(R"({"cause":"Queued","waitingHelps":true,"slurmReason":"Priority",)"
                     R"("partition":"all","expectedStart":"2026-01-02T03:04:05Z","nodes":["n1"],)"
                     R"("job":12,"submitted":"2026-01-02T03:04:05Z","adopted":true,"parent":7})"),
            (WaitRecord{{Cause::kQueued, "why", "", "Priority", "all", time, {"n1"}},
                        {{12}, time, true, {7}}}));
}

TEST(WaitRecords, ACauseFromALaterReleaseStillSaysWhetherWaitingHelps) {
  EXPECT_FALSE(RecordIn(R"({"cause":"Novel","waitingHelps":false,"more":1})")->waiting_helps);
}

TEST(WaitRecords, EveryCauseSurvivesWriting) {
  EXPECT_TRUE(rc::check([](std::uint32_t job, bool adopted) {
    const auto cause = Cause(*rc::gen::inRange(0, static_cast<int>(Cause::kGangNotBound) + 1));
    const Reason reason{.cause = cause,
                        .message = "why",
                        .user = adopted ? std::optional(job / 2) : std::nullopt,
                        .account = adopted ? "research" : "",
                        .lacks_time_limit = adopted};
    const WaitRecord record{reason, {.job = {job}, .adopted = adopted}, WaitingHelps(reason)};
    RC_ASSERT(RecordIn(FormatWaitRecord(record.reason, record.links)) == record);
  }));
}

TEST(WaitRecords, AnythingElseIsNoRecord) {
  for (const std::string& text : {std::string("[]"), std::string(R"({"job":"12"})"),
                                  std::string(60'000, '['), std::string("\xff")}) {
    EXPECT_FALSE(RecordIn(text)) << text.substr(0, 20);
  }
  EXPECT_TRUE(rc::check([](const std::string& text) { RC_ASSERT(!RecordIn("{" + text + "[")); }));
}

}  // namespace
}  // namespace berth
