#include <fmt/format.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include "bridge/model/annotations.h"
#include "scheduler/core/core.h"

namespace berth::core {
namespace {

const Resources kPlenty{{"cpu", Quantity::Whole(8)},
                        {"memory", Quantity::Whole(8LL << 30)},
                        {"pods", Quantity::Whole(110)}};

Pod SmallPod(std::uint32_t number) {
  return {.uid = {std::to_string(number)},
          .ns = "ns",
          .name = "pod",
          .scheduler_name = "slurm-scheduler",
          .grace_period = Seconds(1),
          .requests = {{"cpu", {100}}, {"memory", Quantity::Whole(1 << 20)}}};
}

// Has the core know the pods' namespace, and their user.
void Introduce(Core& core, Time now) {
  core.Step(ObjectChanged{Namespace{"ns", {}, {{"berth.slurm/users", "0"}}}}, now);
  core.Step(PodChanged{std::make_shared<Pod>(SmallPod(0))}, now);
  core.Step(PodDeleted{SmallPod(0).uid}, now);
  core.Step(NameLookedUp{{"0"}}, now);
}

template <typename Wanted>
Wanted Only(std::vector<Action> actions) {
  std::erase_if(actions, [](const Action& it) { return !std::holds_alternative<Wanted>(it); });
  EXPECT_EQ(actions.size(), 1U);
  return std::get<Wanted>(actions.at(0));
}

TEST(Memory, AQueuedPodCostsLittleBesideThousandsOfNodesThatItCannotUse) {
  constexpr std::uint32_t kPods = 50;
  Core core({}, "berth", HoldKey("key"));
  const Time now = Time() + Seconds(1000);
  SlurmCluster cluster{.settings = {.epilogs = {"berth-epilog"}, .default_partition = "all"}};
  for (int i = 0; i <= 5000; ++i) {
    cluster.nodes.push_back(
        {.name = fmt::format("n{:04}", i), .partitions = {"all"}, .cpus = 8, .memory_mib = 8192});
  }
  core.Step(ObjectChanged{Node{.name = "n0000", .allocatable = kPlenty, .ready = true}}, now);
  core.Step(Synced{}, now);
  core.Step(ClusterRead{1, cluster}, now);
  core.Step(JobsListed{2, std::make_shared<std::vector<Job>>()}, now);
  Introduce(core, now);

  std::size_t before = 0;
  std::vector<SubmitJob> submitted;
  for (std::uint32_t i = 1; i <= kPods; ++i) {
    for (const Action& action : core.Step(PodChanged{std::make_shared<Pod>(SmallPod(i))}, now)) {
      if (const auto* submit = std::get_if<SubmitJob>(&action)) submitted.push_back(*submit);
    }
    ASSERT_EQ(submitted.size(), i);
    core.Step(JobSubmitted{submitted.back().allocation, Job{.id = {i}}}, now);
    if (i == 1) before = mallinfo2().uordblks;
  }
  EXPECT_EQ(submitted.back().submission.excluded, "n[0001-5000]");
  EXPECT_LE(mallinfo2().uordblks, before + kPods * 16 * 1024);
}

TEST(Memory, OnlyTheNewestCopyOfABoundPodIsKept) {
  Core core({}, "berth", HoldKey("key"));
  const Time now = Time() + Seconds(1000);
  const SlurmNode node{.name = "n", .partitions = {"all"}, .cpus = 8, .memory_mib = 8192};
  core.Step(ObjectChanged{Node{.name = "n", .allocatable = kPlenty, .ready = true}}, now);
  core.Step(Synced{}, now);
  const SlurmSettings guarded{.epilogs = {"berth-epilog"}, .default_partition = "all"};
  core.Step(ClusterRead{1, SlurmCluster{guarded, {node}}}, now);
  core.Step(JobsListed{2, std::make_shared<std::vector<Job>>()}, now);
  Introduce(core, now);

  Pod pod = SmallPod(1);
  std::vector<std::weak_ptr<const Pod>> copies;
  const auto show = [&] {
    ++pod.resource_version;
    const PodPtr copy = std::make_shared<Pod>(pod);
    copies.push_back(copy);
    return core.Step(PodChanged{copy}, now);
  };
  const AllocationId allocation = Only<SubmitJob>(show()).allocation;
  const Job job{.id = {1}, .state = JobState::kRunning, .per_node = {1, 1}, .nodes = {"n"}};
  const PodMark mark = Only<BindPod>(core.Step(JobSubmitted{allocation, job}, now)).mark;
  pod.node_name = "n";
  pod.annotations = {{std::string(names::kPlaceholder), FormatPodMark(mark)}};
  show();
  pod.phase = PodPhase::kRunning;
  show();
  EXPECT_TRUE(copies[0].expired());
  EXPECT_TRUE(copies[1].expired());
  EXPECT_FALSE(copies[2].expired());
}

}  // namespace
}  // namespace berth::core
