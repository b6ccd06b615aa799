// A gang's pods are judged by what Slurm grants now.

#include "e2e/gangs/fixture.h"

namespace berth::e2e {
namespace {

using Grants = GangTest;

TEST_F(Grants, AGangRecreatedLargerWhileBerthIsDownGetsAJobOfItsSize) {
  MakePodGroup("g", 2);
  Create({Member("g", 0).Grace(1), Member("g", 1).Grace(1)});
  const std::string small = ExpectOneAllocation(AwaitPods("g", 2));
  Kill("scheduler");
  Kubectl({"delete", "pod", "g-0", "g-1"});
  const auto larger = [](int index) {
    return Member("g", index).Grace(1).Request("memory", "6Gi");
  };
  Create({larger(0), larger(1)});
  Start("scheduler");
  const std::string large = ExpectOneAllocation(AwaitPods("g", 2));
  EXPECT_NE(large, small);
  EXPECT_EQ(ShowJob(large)["MinMemoryNode"], "6G");
}

TEST_F(Grants, AGangThatLosesANodeGoesAndTheNodeIsDrainedUntilItHas) {
  MakePodGroup("g", 2);
  const auto member = [](int index) {
    return Member("g", index).Sunk("partition", "hpc-prod").Script("exec sleep 3600");
  };
  Create({member(0), member(1)});
  const std::string job = ExpectOneAllocation(AwaitPods("g", 2));
  // scontrol leaves scripts for the job's shell in its working folder.
  Exec({"env", "--chdir=" + SharedFolder(), "scontrol", "update", "JobId=" + job, "NodeList=n3"});
  AwaitEvent("g-1", "SlurmNodeDrained", "n4");
  AwaitEvent("g-0", "SlurmJobShrunk", job);
  AwaitGone("g-0");
  AwaitGone("g-1");
  Await("n4 to take jobs", [] { return !Contains(ShowNode("n4")["State"], "DRAIN"); });
}

TEST_F(Grants, MembersWithNodeSelectorsOfTheirOwnGetThoseNodes) {
  // Both are in one block, to which Slurm keeps a job of this size.
  MakePodGroup("apart", 2);
  Create({Member("apart", 0).Set("/spec/nodeSelector", R"({"kubernetes.io/hostname": "n4"})"),
          Member("apart", 1).Set("/spec/nodeSelector", R"({"kubernetes.io/hostname": "n3"})")});
  const Object first = AwaitBound("apart-0");
  const Object second = AwaitBound("apart-1");
  EXPECT_EQ(NodeOf(first) + " " + NodeOf(second), "n4 n3");
  EXPECT_EQ(JobOf(first), JobOf(second));
}

TEST_F(Grants, MembersThatArePinnedToOneHostShareIt) {
  MakePodGroup("packed", 4);
  const Words hosts{"n4", "n3", "n3", "n4"};
  for (int i = 0; i < 4; ++i)
    Create(Member("packed", i)
               .Set("/spec/nodeSelector", R"({"kubernetes.io/hostname": ")" + hosts[i] + "\"}"));
  const std::string job = JobOf(AwaitBound("packed-0"));
  for (int i = 0; i < 4; ++i) {
    const Object member = AwaitRunning("packed-" + std::to_string(i));
    EXPECT_EQ(NodeOf(member) + " " + JobOf(member), hosts[i] + " " + job);
  }
  EXPECT_EQ(ShowJob(job)["NumCPUs"], "4");
}

}  // namespace
}  // namespace berth::e2e
