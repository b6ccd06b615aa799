// What waiting pods are told, and what that costs.

#include <gmock/gmock.h>

#include "scheduler/sim/scenario.h"

namespace berth::sim {
namespace {

constexpr int kLargeGang = 60;

TEST(Budget, AGangThatArrivesOneByOneCostsAFewWritesForEachMember) {
  for (const Duration gap : {Duration(50), Duration(15'000)}) {
    Scenario s;
    s.kubernetes.owners["group"].quorum.size = kLargeGang + 1;
    std::vector<LifePtr> pods;
    while (pods.size() < kLargeGang) {
      pods.push_back(s.CreateMany(1, PodBuilder("").InPodGroup("group")).front());
      s.Wait(gap);
    }
    s.AwaitTold(pods.front(), "60 of 61 pods exist");
    s.AwaitTold(pods.back(), "pod " + pods.front()->pod.name);
    EXPECT_LE(s.CountWrites(), 7 * kLargeGang);
  }
}

TEST(Budget, ANewCountOfNodesIsNotWrittenToEveryMember) {
  Scenario s;
  s.kubernetes.SetCordon("n1", true);
  s.kubernetes.SetCordon("n2", true);
  const auto pods = s.CreateGang("gang", kLargeGang, PodBuilder("").Millicpus(100).MaxNodes(3));
  s.AwaitTold(pods.front(), "2 node(s) were unschedulable");
  s.Wait(Seconds(30));
  const int before = s.CountWrites();
  s.kubernetes.SetCordon("n3", true);
  s.AwaitTold(pods.front(), "3 node(s) were unschedulable");
  s.Wait(Seconds(30));
  EXPECT_LE(s.CountWrites() - before, 8);
}

TEST(Truth, AnAccountThatThePartitionBarsIsToldSoAndThatWaitingIsFutile) {
  Scenario s({.has_partitions = true});
  s.slurm.partitions[0].access.allow_accounts = {"prod"};
  s.slurm.limit = [](const Job&) { return "PartitionConfig"; };
  EXPECT_FALSE(s.AwaitTold(s.Create(PodBuilder("pod").Account("research")), "AccountNotAllowed")
                   .waiting_helps);
}

TEST(Truth, ARefusalOfAccessPointsToAllocNodes) {
  Scenario s;
  s.slurm.refusal = [](const JobRequest&, bool) { return "Access/permission denied"; };
  EXPECT_FALSE(s.AwaitTold(s.Create(PodBuilder("pod")), "AllocNodes").waiting_helps);
}

}  // namespace
}  // namespace berth::sim
