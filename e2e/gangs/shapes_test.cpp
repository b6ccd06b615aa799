// Gangs of unlike members, on Slurm's heterogeneous jobs.

#include "e2e/gangs/fixture.h"

namespace berth::e2e {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

// The head is on n1 or n2, and the workers on n3 and n4.
class Shapes : public GangTest {
 protected:
  void SetUp() override {
    GangTest::SetUp();
    MakePodGroup("ray", 3);
  }

  static Pod Head() { return Member("ray", 0).Sunk("partition", "sandboxes"); }
  static Pod Worker(int index) {
    return Member("ray", index).Sunk("partition", "hpc-prod").Gpus(1);
  }

  // The workers' component leads, so the head's is the next.
  static std::string HeadsComponentOf(const std::string& job) {
    return std::to_string(std::stoi(job) + 1);
  }

  std::string File(const std::string& name) const {
    return SharedFolder() + "/" + Namespace() + "-" + name;
  }
  // It ignores SIGTERM, and so runs for all of its grace period.
  Pod Pulsing(Pod pod, int rank) const {
    return pod.Grace(6).MountSharedFolder().Script(
        "while :; do cat /proc/uptime >>" + File(std::to_string(rank)) + "; sleep 0.1; done");
  }

  // Ends the job by `end`, with a job queued for each member's node.
  void ExpectNoOverlap(const std::function<void(const std::string& job)>& end) {
    // The leading component is the larger in every way, so that no size of its fits the other.
    const auto large = [](Pod pod) { return pod.Request("cpu", "3").Request("memory", "1Gi"); };
    Create({Pulsing(Head(), 0), Pulsing(large(Worker(1)), 1), Pulsing(large(Worker(2)), 2)});
    const std::vector<Object> pods = AwaitPods("ray", 3);
    // Berth's drain often comes soon enough to hide that no step holds a node.
    if (!HasGuard()) {
      EXPECT_THAT(Split(Exec({"squeue", "--steps", "--noheader", "--format=%N"}), '\n'),
                  testing::IsSupersetOf({NodeOf(pods[0]), std::string("n[3-4]")}));
    }
    Words successors;
    for (const std::string& node : Each(pods, NodeOf)) {
      successors.push_back(
          Sbatch({"--exclusive", "--nodelist=" + node}, "cat /proc/uptime >" + File(node)));
    }
    end(JobOf(pods[0]));
    for (const std::string& successor : successors) AwaitJobState(successor, "COMPLETED");
    for (int rank = 0; rank < 3; ++rank) {
      AwaitGone(NameOf(pods[rank]));
      const std::string last_pulse = Split(ReadFile(File(std::to_string(rank))), '\n').back();
      EXPECT_LT(std::stod(last_pulse), std::stod(ReadFile(File(NodeOf(pods[rank]))))) << rank;
    }
  }
};

TEST_F(Shapes, AHeadAndItsWorkersOutlastARestartAndAReplacementAndEndAsOne) {
  Create({Head(), Worker(1), Worker(2)});
  const std::vector<Object> first = AwaitPods("ray", 3);
  const std::string job = JobOf(first[0]);
  const std::string head = HeadsComponentOf(job);
  EXPECT_THAT(Each(first, NodeOf), ElementsAre(AnyOf("n1", "n2"), "n3", "n4"));
  EXPECT_EQ(ShowJob(head)["HetJobId"], job);
  EXPECT_THAT(ShowJob(head)["TRES"] + ShowJob(head)["AllocTRES"],
              testing::AllOf(HasSubstr("cpu=1,"), Not(HasSubstr("gpu"))));
  EXPECT_EQ(first[2].Annotation("berth.slurm/nodes"), NodeOf(first[0]) + ",n3,n4");

  Restart("scheduler");
  Kubectl({"delete", "pod", "ray-1"});
  Create(Worker(1));
  const std::vector<Object> second = AwaitPods("ray", 3);
  EXPECT_THAT(Each(second, JobOf), testing::Each(job));
  EXPECT_EQ(Each(second, NodeOf), Each(first, NodeOf));
  EXPECT_EQ(second[0]["/metadata/uid"], first[0]["/metadata/uid"]);

  Exec({"scancel", job + "+1"});
  for (const Object& pod : second) AwaitGone(NameOf(pod));
  AwaitEvent("ray-2", "", "CANCELLED");
  Await("both components to end", [&] { return OurJobs().empty(); });
}

TEST_F(Shapes, NoNodeIsFreedUnderAPodWhenTheHeadsComponentIsCancelled) {
  ExpectNoOverlap([](const std::string& job) { Exec({"scancel", job + "+1"}); });
}

TEST_F(Shapes, NoNodeIsFreedUnderAPodWhenTheLeaderIsCancelled) {
  ExpectNoOverlap([](const std::string& job) { Exec({"scancel", job + "+0"}); });
}

TEST_F(Shapes, NoNodeIsFreedUnderAPodWhenTheWholeIsCancelled) {
  ExpectNoOverlap([](const std::string& job) { Exec({"scancel", job}); });
}

TEST_F(Shapes, AQueuedJobFollowsEditsAndCordonsAndEndsWithItsPodsOutcome) {
  const std::string blocker = Occupy("n4");
  Create({Head().Script("exit 3"), Worker(1).Script("true"), Worker(2).Script("true")});
  AwaitUnscheduled("ray-0", "is pending");
  const std::string job = ShowJob(OurJobs().at(0)["JobID"])["HetJobId"];
  const std::string head = HeadsComponentOf(job);
  Defer([] { Exec({"kubectl", "uncordon", "n1"}); });
  Exec({"kubectl", "cordon", "n1"});
  Kubectl({"annotate", "pods", "--all", "sunk.coreweave.com/timeout=7"});
  Await("the edit to reach both", [&] {
    return ShowJob(job)["TimeLimit"] == "00:07:00" && ShowJob(head)["TimeLimit"] == "00:07:00";
  });
  Await("the cordon to reach the head", [&] { return ShowJob(head)["ExcNodeList"] == "n1"; });

  Exec({"scancel", blocker});
  const Object failed = AwaitPhase("ray-0", "Failed");
  EXPECT_THAT((Words{JobOf(failed), NodeOf(failed)}), ElementsAre(job, "n2"));
  EXPECT_EQ(AwaitJobState(head, "FAILED")["ExitCode"], "3:0");
}

TEST_F(Shapes, AQueuedJobIsGivenBackWholeWhenAMemberGoes) {
  Occupy("n4");
  Create({Head(), Worker(1), Worker(2)});
  AwaitUnscheduled("ray-0", "is pending");
  EXPECT_THAT(OurJobs(), SizeIs(2));
  Delete("ray-1");
  Await("both components to end", [&] { return OurJobs().empty(); });
  AwaitUnscheduled("ray-0", "2 of 3 pods exist");
}

}  // namespace
}  // namespace berth::e2e
