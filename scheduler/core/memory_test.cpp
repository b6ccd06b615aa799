#include <fmt/format.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include "scheduler/core/core.h"

namespace berth::core {
namespace {

TEST(Memory, AQueuedPodCostsLittleBesideThousandsOfNodesThatItCannotUse) {
  constexpr std::uint32_t kPods = 50;
  Core core({}, "berth");
  const Time now = Time() + Seconds(1000);
  SlurmCluster cluster{.settings = {.default_partition = "all"}};
  for (int i = 0; i <= 5000; ++i) {
    cluster.nodes.push_back(
        {.name = fmt::format("n{:04}", i), .partitions = {"all"}, .cpus = 8, .memory_mib = 8192});
  }
  const Resources small{{"cpu", {100}}, {"memory", Quantity::Whole(1 << 20)}};
  const Resources plenty{{"cpu", Quantity::Whole(8)},
                         {"memory", Quantity::Whole(8LL << 30)},
                         {"pods", Quantity::Whole(110)}};
  core.Step(ObjectChanged{Node{.name = "n0000", .allocatable = plenty, .ready = true}}, now);
  core.Step(Synced{}, now);
  core.Step(ClusterRead{1, cluster}, now);
  core.Step(JobsListed{2, std::make_shared<std::vector<Job>>()}, now);

  std::size_t before = 0;
  std::vector<SubmitJob> submitted;
  for (std::uint32_t i = 1; i <= kPods; ++i) {
    Pod pod{.uid = {std::to_string(i)},
            .ns = "ns",
            .name = "pod",
            .scheduler_name = "slurm-scheduler",
            .grace_period = Seconds(1),
            .requests = small};
    for (const Action& action : core.Step(PodChanged{std::make_shared<Pod>(pod)}, now)) {
      if (const auto* submit = std::get_if<SubmitJob>(&action)) submitted.push_back(*submit);
    }
    ASSERT_EQ(submitted.size(), i);
    core.Step(JobSubmitted{submitted.back().allocation, Job{.id = {i}}}, now);
    if (i == 1) before = mallinfo2().uordblks;
  }
  EXPECT_EQ(submitted.back().submission.excluded, "n[0001-5000]");
  EXPECT_LE(mallinfo2().uordblks, before + kPods * 16 * 1024);
}

}  // namespace
}  // namespace berth::core
