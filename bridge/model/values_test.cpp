#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

#include "bridge/model/file.h"
#include "bridge/model/gpus.h"
#include "bridge/model/hostlist.h"
#include "bridge/model/portion.h"
#include "bridge/model/quantity.h"
#include "bridge/model/time.h"

namespace berth {
namespace {

using ::testing::HasSubstr;

TEST(Quantity, ReadsEverySpelling) {
  const std::vector<std::pair<std::string, std::int64_t>> cases = {
      {"0", 0},
      {"2", 2000},
      {"+2", 2000},
      {"-2", -2000},
      {"007", 7000},
      {"1.", 1000},
      {".5", 500},
      {"250m", 250},
      {"1500u", 2},
      {"1n", 1},
      {"0.0001", 1},
      {"-0.0001", -1},
      {"1k", 1'000'000},
      {"129M", 129'000'000'000},
      {"129e6", 129'000'000'000},
      {"1E3", 1'000'000},
      {"1e+3", 1'000'000},
      {"12e-1", 1200},
      {"1e-999999", 1},
      {"0e999999", 0},
      {"1G", 1'000'000'000'000},
      {"1T", 1'000'000'000'000'000},
      {"1P", 1'000'000'000'000'000'000},
      {"0.001E", 1'000'000'000'000'000'000},
      {"1Ki", 1'024'000},
      {"1.5Gi", 1'610'612'736'000},
      {"0.1Mi", 104'857'600},
      {"1Ti", 1000LL << 40},
      {"1Pi", 1000LL << 50},
      {"0.001Ei", 1LL << 60},
      {"128974848000m", 128'974'848'000},
      {"1Ei", INT64_MAX},
      {"1e999999", INT64_MAX},
      {"9223372036854775807.5m", INT64_MAX}};
  for (const auto& [text, milli] : cases) EXPECT_EQ(ParseQuantity(text)->milli, milli) << text;
}

TEST(Quantity, RefusesOtherTextAndShowsWhatToWrite) {
  for (const char* text : {"", ".", "Gi", "1K", "1ki", "1GB", "1mi", "1i", " 1", "1 ", "1e", "1e-",
                           "1e1.5", "1e3Mi", "1.1.1", "--1", "0x10", "1e99999999999"}) {
    const auto quantity = ParseQuantity(text);
    ASSERT_FALSE(quantity) << text;
    EXPECT_THAT(quantity.error(), HasSubstr("such as 2, 500m"));
  }
}

TEST(Quantity, RoundsUpAndSaturates) {
  EXPECT_EQ(Quantity{1001}.RoundedUp(), 2);
  EXPECT_EQ(Quantity{1000}.RoundedUp(), 1);
  EXPECT_EQ((Quantity::Whole(INT64_MAX) += Quantity{1}).milli, INT64_MAX);
  EXPECT_GT(Quantity{INT64_MAX}.RoundedUp(), 0);
}

TEST(Quantity, AgreesWithWideArithmetic) {
  EXPECT_TRUE(rc::check([](std::uint32_t whole, std::uint16_t fraction) {
    const int kibis = *rc::gen::inRange(0, 4);
    const std::string text = std::to_string(whole) + "." +
                             std::to_string(100'000 + fraction).substr(1) +
                             std::vector{"", "Ki", "Mi", "Gi"}[kibis];
    const __int128 exact = (__int128{whole} * 100'000 + fraction) << (10 * kibis);
    const auto milli = static_cast<std::int64_t>(std::min<__int128>((exact + 99) / 100, INT64_MAX));
    RC_ASSERT(ParseQuantity(text)->milli == milli);
  }));
  EXPECT_TRUE(rc::check([] {
    const auto text = *rc::gen::scale(
        0.08, rc::gen::container<std::string>(rc::gen::elementOf(std::string("00199..+-eEKim"))));
    const auto quantity = ParseQuantity(text);
    if (quantity) RC_ASSERT(*ParseQuantity(std::to_string(quantity->milli) + "m") == *quantity);
  }));
}

TEST(Time, ReadsFractionsAndZones) {
  const Time time(Seconds(1'767'323'045));
  EXPECT_EQ(FormatTime(time + Duration(999)), "2026-01-02T03:04:05Z");
  EXPECT_EQ(FormatMicroTime(time + Duration(20)), "2026-01-02T03:04:05.020000Z");
  EXPECT_EQ(ParseTime("2026-01-02T03:04:05.123456789Z"), time + Duration(123));
  EXPECT_EQ(ParseTime("2026-01-01T21:34:05-05:30"), time);
  for (const char* text :
       {"", "2026-01-02", "2026-01-02T03:04:05", "2026-02-30T03:04:05Z", "2026-01-02T24:00:00Z",
        "2026-01-02T03:04:05.Z", "2026-01-02T03:04:05+25:00", "2026-01-02T03:04:05Zx"}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(Time, ReadsWhatItWrites) {
  EXPECT_TRUE(rc::check([](std::uint32_t seconds, std::uint8_t millis) {
    const Time time = Time(Seconds(seconds)) + Duration(millis);
    RC_ASSERT(ParseTime(FormatMicroTime(time)) == time);
    RC_ASSERT(!ParseTime(FormatMicroTime(time).substr(0, millis % 27)));
  }));
}

TEST(ReadSmallFile, NamesTheFileAndTheCause) {
  EXPECT_EQ(ReadSmallFile("/absent").error(), "cannot read /absent: No such file or directory");
  EXPECT_THAT(ReadSmallFile("/").error(), HasSubstr("Is a directory"));
  EXPECT_THAT(ReadSmallFile("/dev/zero").error(), HasSubstr("too large"));
}

TEST(Portions, RoundUpAndNeverWrapAround) {
  EXPECT_EQ(Portion{.millicpus = 1001}.Cpus(), 2U);
  EXPECT_EQ(Portion{.millicpus = Portion::kMost}.Cpus(), std::uint32_t{INT32_MAX});
  EXPECT_EQ(Portion{.bytes = Portion::kBytesInMib + 1}.Mebibytes(), 2U);
}

TEST(Gpus, EveryKindCountsAndNothingElse) {
  EXPECT_EQ(GpusAmong({{"nvidia.com/gpu", Quantity::Whole(1)},
                       {"nvidia.com/mig-1g.5gb", Quantity::Whole(2)},
                       {"amd.com/gpu", Quantity::Whole(4)},
                       {"cpu", Quantity::Whole(8)}}),
            7U);
}

TEST(HostLists, RunsBecomeRanges) {
  EXPECT_EQ(FormatHostList({"a08", "a09", "a10", "a9", "b", "c1", "c3"}), "a[08-10],a9,b,c1,c3");
}

RC_GTEST_PROP(HostLists, FormattingIsUndoneByExpanding, ()) {
  const auto digits =
      rc::gen::resize(3, rc::gen::container<std::string>(rc::gen::element('0', '1', '8', '9')));
  std::vector<std::string> names;
  for (const std::string& number : *rc::gen::container<std::set<std::string>>(digits))
    names.push_back("n" + number);
  RC_ASSERT(ExpandHostList(FormatHostList(names)).value() == names);
}

}  // namespace
}  // namespace berth
