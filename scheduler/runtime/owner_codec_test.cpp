#include "scheduler/runtime/owner_codec.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

namespace berth::runtime {
namespace {

std::uint32_t SizeOfJob(int succeeded, const std::string& failed_indexes) {
  return DecodeOwner({{"spec", {{"parallelism", 8}, {"completions", 10}}},
                      {"status", {{"succeeded", succeeded}, {"failedIndexes", failed_indexes}}}})
      .size;
}

TEST(Owners, AJobsGangIsThePodsThatItHasYetToRun) {
  EXPECT_EQ(SizeOfJob(0, ""), 8U);
  EXPECT_EQ(SizeOfJob(3, ""), 7U);
  EXPECT_EQ(SizeOfJob(3, "1,3-5"), 3U);
  EXPECT_EQ(SizeOfJob(0, "0-4294967295"), 0U);
}

TEST(Owners, NoListOfIndexesMakesAGangLarger) {
  EXPECT_TRUE(rc::check([] {
    const auto list = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("0129,- x")));
    RC_ASSERT(SizeOfJob(3, list) <= 7U);
  }));
}

}  // namespace
}  // namespace berth::runtime
