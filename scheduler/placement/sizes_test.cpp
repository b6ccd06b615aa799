#include "scheduler/placement/sizes.h"

#include <gtest/gtest.h>

namespace berth::placement {
namespace {

class Sizes : public testing::Test {
 protected:
  Sizes() {
    nodes_ = {{.name = "big", .partitions = {"gpu"}, .cpus = 64, .memory_mib = 64'000, .gpus = 8},
              {.name = "small", .partitions = {"gpu"}, .cpus = 32, .memory_mib = 64'000, .gpus = 2},
              {.name = "old", .partitions = {"free"}, .cpus = 4, .counts_memory = false}};
    settings_.partitions = {{"gpu"}, {"free"}};
    SetNode("v1.34.3");
  }
  void SetNode(const std::string& version) {
    placement_.SetNode(
        {.name = "big",
         .allocatable = {{"cpu", Quantity::Whole(63)}, {"memory", Quantity::Whole(32'000LL << 20)}},
         .kubelet_version = version,
         .ready = true});
  }
  SiteSizes Published() {
    placement_.SetSlurmNodes(nodes_);
    return placement_.SurveySizes(settings_);
  }

  Config config_;
  Placement placement_{config_};
  std::vector<SlurmNode> nodes_;
  SlurmSettings settings_;
};

TEST_F(Sizes, WhereSlurmHasNoDefaultEveryShareFitsTheSmallestKubelet) {
  EXPECT_EQ(Published().For("gpu").defaults,
            (JobDefaults{.mib_per_cpu = 500, .mib_per_gpu = 4000, .cpus_per_gpu = 7}));
  settings_.partitions[0].defaults = {.mib_per_cpu = 100, .cpus_per_gpu = 2};
  EXPECT_EQ(Published().For("gpu").defaults, settings_.partitions[0].defaults);
}

TEST_F(Sizes, MemoryIsBoundedWhereverTheJobMayEndUpCounted) {
  EXPECT_FALSE(Published().For("free").counts_memory);
  placement_.SetDefaultPartition("free", /*plugin_may_route=*/true);
  EXPECT_TRUE(Published().For("free").counts_memory);
}

TEST_F(Sizes, PodLimitsNeedEveryKubeletToTakeThem) {
  EXPECT_TRUE(Published().has_pod_limits);
  SetNode("v1.33.9-eks-1");
  EXPECT_FALSE(Published().has_pod_limits);
  const Pod pod{.requests = {{"cpu", {1}}}, .pod_limits = {1000, 1000}};
  EXPECT_EQ(placement_.Check(pod, {.confinement = Confinement::kCpu}, "big").why,
            "node(s) had a kubelet too old for limits on a whole pod");
}

TEST_F(Sizes, AJobForAllGpusTakesTheSmallestNodesThatSuitIt) {
  const auto count = [&](std::uint32_t gpus) {
    const auto pod = std::make_shared<const Pod>(Pod{.requests = {{"cpu", {1}}}});
    return placement_.CountAllGpus({pod}, {.partition = "gpu", .gpus = gpus, .all_gpus = true}, {});
  };
  placement_.SetSlurmNodes(nodes_);
  for (const char* name : {"big", "small"}) {
    placement_.SetNode({.name = name,
                        .allocatable = {{"cpu", Quantity::Whole(8)}, {"pods", Quantity::Whole(8)}},
                        .ready = true});
  }
  EXPECT_EQ(count(1), 2U);
  EXPECT_EQ(count(3), 8U);
  placement_.SetNativeGpus({{"small", 0, 1, {5}}});
  EXPECT_EQ(count(1), 8U);
}

}  // namespace
}  // namespace berth::placement
