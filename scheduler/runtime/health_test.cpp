#include "scheduler/runtime/health.h"

#include <gmock/gmock.h>

namespace berth::runtime {
namespace {

TEST(Health, AnOverdueCallIsAProblemOnlyWhileItLasts) {
  Health health(std::chrono::seconds(0));
  const std::string during = health.WatchSlurmCall([&] {
    EXPECT_FALSE(health.IsUp(Dependency::kSlurm));
    EXPECT_TRUE(health.IsUp(Dependency::kKubernetes));
    // Another call's end must not hide this one.
    health.WatchSlurmCall([] { return 0; });
    return health.Problems();
  });
  EXPECT_THAT(during, testing::StartsWith("Slurm: a call has hung"));
  EXPECT_EQ(health.Problems(), "");
  EXPECT_TRUE(health.IsUp(Dependency::kSlurm));
}

TEST(Health, ACallInGoodTimeIsNoProblem) {
  Health health(std::chrono::hours(1));
  EXPECT_EQ(health.WatchSlurmCall([&] { return health.Problems(); }), "");
}

}  // namespace
}  // namespace berth::runtime
