// Where sandboxes run: inside their parent, beside it, or anywhere.

#include <gmock/gmock.h>

#include <filesystem>

#include "e2e/support/fixture.h"
#include "e2e/support/stays.h"

namespace berth::e2e {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Parents : public ClusterTest {
 protected:
  void StartParent(const Words& options) {
    parent_ = Sbatch(Concat({"--nodelist=n1", "--mem=1G", "--comment=mine"}, options),
                     "exec sleep 3600", 2001);
    AwaitJobState(parent_, "RUNNING");
  }

  Pod Sandbox(const std::string& name) const {
    return Pod(name).Annotate("berth.slurm/parent-job", parent_).Request("cpu", "100m");
  }

  std::string parent_;
};

// These need the guard.
class Inside : public Parents {
 protected:
  void SetUp() override {
    Parents::SetUp();
    pulses_ = SharedFolder() + "/" + Namespace() + "-pulses";
    std::filesystem::create_directory(pulses_);
    StartParent({"--exclusive"});
  }

  void StartPulsing() const {
    Create(Pulsing(Sandbox("sandbox"), pulses_ + "/sandbox", 250, 600).Grace(3));
    Await("the sandbox to be alive", [this] { return ReadStays(pulses_).size() == 1; });
  }

  std::string Preempt() const {
    return Sbatch({"--partition=high", "--exclusive", "--nodelist=n1"},
                  PulseScript(pulses_ + "/preemptor", 8000, 1));
  }

  void ExpectNoOverlapWith(const std::string& preemptor) const {
    AwaitJobState(preemptor, "COMPLETED");
    const std::vector<Stay> stays = ReadStays(pulses_);
    EXPECT_THAT(stays, SizeIs(2));
    EXPECT_THAT(FindOverlaps(stays, 8), IsEmpty());
  }

  std::string pulses_;
};

TEST_F(Inside, SandboxesOfAnExclusiveJobNeedNoOtherAndLeaveItAsItWas) {
  Create({Sandbox("a"), Sandbox("b").Annotate("berth.slurm/pool", "true")});
  for (const char* name : {"a", "b"}) {
    const Object pod = AwaitRunning(name);
    EXPECT_EQ(JobOf(pod), parent_);
    EXPECT_EQ(NodeOf(pod), "n1");
  }
  EXPECT_THAT(Queue(), SizeIs(1));
  for (const char* name : {"a", "b"}) Delete(name);
  Await("the marks to go", [] { return Queue().at(0)["Comment"] == "mine"; });
  EXPECT_EQ(ShowJob(parent_)["JobState"], "RUNNING");
  EXPECT_EQ(ShowJob(parent_)["AdminComment"], "");
}

TEST_F(Inside, APreemptorOfTheParentWaitsForThem) {
  StartPulsing();
  ExpectNoOverlapWith(Preempt());
  AwaitGone("sandbox");
}

TEST_F(Inside, APreemptorOfTheParentWaitsForThemWhileBerthIsDown) {
  StartPulsing();
  Kill("scheduler");
  const std::string preemptor = Preempt();
  Await("the guard to drain the node", [] { return Contains(ShowNode("n1")["State"], "DRAIN"); });
  EXPECT_EQ(ShowJob(preemptor)["JobState"], "PENDING");
  Start("scheduler");
  ExpectNoOverlapWith(preemptor);
}

TEST_F(Parents, OneThatNamesAnotherPartitionRunsThereAndEndsWithItsParent) {
  StartParent({"--exclusive"});
  Create(Sandbox("away").Sunk("partition", "hpc-prod").Sunk("required-nodes", "n4"));
  const Record job = ShowJob(JobOf(AwaitRunning("away")));
  EXPECT_EQ(job["Partition"], "hpc-prod");
  EXPECT_THAT(job["UserId"], HasSubstr("(2001)"));
  Exec({"scancel", parent_});
  AwaitGone("away");
}

TEST_F(Parents, OneBesideFollowsAnExtensionAsFarAsItsUserMay) {
  LimitUser2001("MaxWall=45", "MaxWallPJ=45");
  StartParent({"--time=10"});
  Create(Sandbox("beside"));
  const std::string job = JobOf(AwaitRunning("beside"));
  ASSERT_NE(job, parent_);
  const auto extend = [&](const std::string& minutes, const std::string& limit) {
    Exec({"scontrol", "update", "JobId=" + parent_, "TimeLimit=" + minutes});
    Await("a limit of " + limit, [&] { return ShowJob(job)["TimeLimit"].starts_with(limit); });
  };
  extend("35", "00:3");
  extend("600", "00:45");
}

}  // namespace
}  // namespace berth::e2e
