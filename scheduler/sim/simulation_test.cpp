#include "scheduler/sim/simulation.h"

#include <gtest/gtest.h>

namespace berth::sim {
namespace {

TEST(Simulation, ThePromisesHoldForAThousandSeeds) {
  constexpr int kSeeds = 1000;
  Coverage total;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const auto outcome = Simulate(seed);
    ASSERT_TRUE(outcome) << outcome.error() << "\nReplay it: berth-sim --seed " << seed;
    total.bindings += outcome->bindings;
    total.gang_bindings += outcome->gang_bindings;
    total.pooled_bindings += outcome->pooled_bindings;
    total.devices += outcome->devices;
  }
  EXPECT_GT(total.bindings, 3 * kSeeds);
  EXPECT_GT(total.gang_bindings, 3 * kSeeds);
  EXPECT_GT(total.pooled_bindings, 3 * kSeeds);
  EXPECT_GT(total.devices, 2 * kSeeds);
}

TEST(Simulation, ASeedReplays) {
  EXPECT_EQ(Simulate(7), Simulate(7));
  EXPECT_NE(Simulate(7), Simulate(8));
}

}  // namespace
}  // namespace berth::sim
