#include "scheduler/sim/simulation.h"

#include <gtest/gtest.h>

namespace berth::sim {
namespace {

// A sanitizer's build is not optimised, and takes seconds for a seed.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr int kSeeds = 50;
#else
constexpr int kSeeds = 1000;
#endif

TEST(Simulation, ThePromisesHoldForEachSeed) {
  Coverage total;
  for (int seed = 1; seed <= kSeeds; ++seed) {
    const auto outcome = Simulate(seed);
    ASSERT_TRUE(outcome) << outcome.error() << "\nReplay it: berth-sim --seed " << seed;
    total.bindings += outcome->bindings;
    total.gang_bindings += outcome->gang_bindings;
    total.pooled_bindings += outcome->pooled_bindings;
    total.pooled_gpu_bindings += outcome->pooled_gpu_bindings;
    total.pinned_bindings += outcome->pinned_bindings;
    total.devices += outcome->devices;
    total.external_bindings += outcome->external_bindings;
    total.sharing_members += outcome->sharing_members;
    total.unlike_members += outcome->unlike_members;
    total.sandboxes_inside += outcome->sandboxes_inside;
    total.sandboxes_beside += outcome->sandboxes_beside;
    total.sandboxes_anywhere += outcome->sandboxes_anywhere;
    total.members_beyond_minimum += outcome->members_beyond_minimum;
    total.gangs_started_anew += outcome->gangs_started_anew;
    total.edited_bindings += outcome->edited_bindings;
    total.replacements += outcome->replacements;
    total.shortened_stops += outcome->shortened_stops;
  }
  EXPECT_GT(total.bindings, 3 * kSeeds);
  EXPECT_GT(total.gang_bindings, 3 * kSeeds);
  EXPECT_GT(total.pooled_bindings, 3 * kSeeds);
  EXPECT_GT(total.pooled_gpu_bindings, kSeeds / 5);
  EXPECT_GT(total.pinned_bindings, 3 * kSeeds);
  EXPECT_GT(total.devices, 2 * kSeeds);
  EXPECT_GT(total.external_bindings, 2 * kSeeds);
  EXPECT_GT(total.sharing_members, kSeeds / 2);
  EXPECT_GT(total.unlike_members, kSeeds / 2);
  EXPECT_GT(total.sandboxes_inside, kSeeds / 20);
  EXPECT_GT(total.sandboxes_beside, kSeeds / 20);
  EXPECT_GT(total.sandboxes_anywhere, kSeeds / 20);
  EXPECT_GT(total.members_beyond_minimum, kSeeds / 2);
  EXPECT_GT(total.gangs_started_anew, kSeeds / 100);
  EXPECT_GT(total.edited_bindings, kSeeds / 2);
  EXPECT_GT(total.replacements, kSeeds / 20);
  EXPECT_GT(total.shortened_stops, kSeeds / 20);
}

TEST(Simulation, ASeedReplays) {
  EXPECT_EQ(Simulate(7), Simulate(7));
  EXPECT_NE(Simulate(7), Simulate(8));
}

}  // namespace
}  // namespace berth::sim
