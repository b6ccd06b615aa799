#include "bridge/protocol/holder.h"

#include <gtest/gtest.h>

#include <random>

namespace berth {
namespace {

TEST(Holders, AJobsNameReadsBackOnlyInItsOwnInstance) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const auto number = [&] {
      return static_cast<std::uint32_t>(random() >> (random() % 32)) | 1U;
    };
    const Holder holder{number(), JobId{number()}, Time(Seconds(number()))};
    EXPECT_EQ(JobOfCaller("berth", CallerNameOf("berth", holder)), holder);
    EXPECT_FALSE(JobOfCaller("other", CallerNameOf("berth", holder)));
  }
}

TEST(Holders, NoOtherNameIsAJobs) {
  for (const char* name : {"", "default", "user-7", "job-0-1-2", "job-01-1-2", "job-1-2",
                           "xjob-1-2-3", "job-1-2-99999999999"})
    EXPECT_FALSE(JobOfAccount(name)) << name;
}

}  // namespace
}  // namespace berth
