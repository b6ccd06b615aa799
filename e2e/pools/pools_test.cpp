// Small pods share a few placeholders.

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "e2e/support/fixture.h"
#include "e2e/support/stays.h"

namespace berth::e2e {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Pools : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    pulses_ = SharedFolder() + "/" + Namespace() + "-pulses";
    std::filesystem::create_directory(pulses_);
  }

  static Pod Sandbox(const std::string& name) {
    return Pod(name).Label("berth.slurm/profile", "sandbox").Request("cpu", "100m");
  }

  Pod Pulsing(const std::string& name, int millicpus, int seconds) const {
    return e2e::Pulsing(Sandbox(name), pulses_ + "/" + name, millicpus, seconds).Grace(3);
  }

  std::vector<Object> AwaitAll(const std::string& phase) const {
    std::vector<Object> pods;
    Await("every pod to be " + phase, [&] {
      pods = Pods();
      return std::ranges::all_of(pods,
                                 [&](const Object& pod) { return pod["/status/phase"] == phase; });
    });
    return pods;
  }

  static std::set<std::string> JobsOf(const std::vector<Object>& pods) {
    std::set<std::string> jobs;
    for (const Object& pod : pods) jobs.insert(JobOf(pod));
    return jobs;
  }

  void AwaitNoJob() const {
    Await("the pool's jobs to end", [this] { return Placeholders("pool").empty(); });
  }

  std::string pulses_;
};

TEST_F(Pools, FortySandboxesRunBesideAnExclusiveParentUnderALimitOfFourJobs) {
  LimitUser2001("MaxJobs=4", "MaxJobs=4(");
  const std::string parent =
      Sbatch({"--nodelist=n2", "--exclusive=user", "--cpus-per-task=4"}, "exec sleep 3600", 2001);
  AwaitJobState(parent, "RUNNING");
  for (int i = 0; i < 40; ++i) {
    Create(Sandbox("sandbox-" + std::to_string(i)).Annotate("berth.slurm/parent-job", parent));
  }
  const std::vector<Object> pods = AwaitAll("Running");
  ASSERT_THAT(pods, SizeIs(40));
  for (const Object& pod : pods) EXPECT_EQ(NodeOf(pod), "n2");
  int cpus = 0;
  for (const std::string& job : JobsOf(pods)) {
    EXPECT_THAT(ShowJob(job)["UserId"], HasSubstr("(2001)"));
    cpus += std::stoi(ShowJob(job)["NumCPUs"]);
  }
  EXPECT_EQ(cpus, 4);

  Exec({"scancel", parent});
  Await("the sandboxes to end with their parent", [this] { return Pods().empty(); });
}

TEST_F(Pools, APreemptorOverlapsWithNoPodOfAFullPlaceholder) {
  for (const char* name : {"a", "b", "c", "d"}) {
    Create(Pulsing(name, 250, 600).Sunk("required-nodes", "n1").Sunk("user-id", "2001"));
  }
  Await("each pod to be alive", [this] { return ReadStays(pulses_).size() == 4; });
  const std::set<std::string> jobs = JobsOf(Pods());
  ASSERT_THAT(jobs, SizeIs(1));
  ASSERT_EQ(ShowJob(*jobs.begin())["NumCPUs"], "1");

  const double submitted = std::stod(ReadFile("/proc/uptime"));
  AwaitJobState(Sbatch({"--partition=high", "--exclusive", "--nodelist=n1"},
                       PulseScript(pulses_ + "/preemptor", 8000, 1)),
                "COMPLETED");
  const std::vector<Stay> stays = ReadStays(pulses_);
  ASSERT_THAT(stays, SizeIs(5));
  EXPECT_THAT(FindOverlaps(stays, 8), IsEmpty());
  for (const Stay& stay : stays) {
    EXPECT_GT(stay.last, submitted + 2) << stay.name << " had no grace period";
    if (stay.name != "preemptor") AwaitEvent(stay.name, "SlurmJobPreempted", *jobs.begin());
  }
}

TEST_F(Pools, TwoUsersNeverShareAJobAndAnIdlePoolLeavesNone) {
  for (const std::string turn : {"a", "b"}) {
    for (const std::string user : {"2001", "2002"})
      Create(Sandbox(turn + user).Sunk("user-id", user));
  }
  const std::set<std::string> jobs = JobsOf(AwaitAll("Running"));
  EXPECT_THAT(jobs, SizeIs(2));
  for (const Object& pod : Pods()) {
    EXPECT_THAT(ShowJob(JobOf(pod))["UserId"],
                HasSubstr("(" + pod.Annotation("sunk.coreweave.com/user-id") + ")"));
  }

  const Object first = GetPod("a2001");
  Delete("a2001");
  AwaitGone("a2001");
  EXPECT_EQ(ShowJob(JobOf(first))["JobState"], "RUNNING");
  Await("the log to record the pod", [&] {
    return std::ranges::any_of(
        Split(Dev({"logs", "scheduler", "--lines=100"}), '\n'), [&](const std::string& line) {
          return Contains(line, "pooled pod ended") && Contains(line, first["/metadata/uid"]);
        });
  });
  for (const char* pod : {"a2002", "b2001", "b2002"}) Delete(pod);
  AwaitNoJob();
  for (const std::string& job : jobs) EXPECT_EQ(ShowJob(job)["JobState"], "COMPLETED");
}

TEST_F(Pools, ARestartUnderChurnLosesAndDoublesNothing) {
  Create(Pulsing("lasting", 400, 600));
  const std::string job = JobOf(AwaitRunning("lasting"));
  int made = 0;
  const auto make_some = [&] {
    for (int i = 0; i < 4; ++i) Create(Pulsing("brief-" + std::to_string(made++), 300, 1 + i));
  };
  for (int round = 0; round < 2; ++round) {
    make_some();
    Kill("scheduler");
    make_some();
    Start("scheduler");
  }
  Await("every brief pod to succeed", [&] {
    return std::ranges::count(Pods(), "Succeeded",
                              [](const Object& pod) { return pod["/status/phase"]; }) == made;
  });
  Await("only the lasting pod's job to stay", [this] { return Placeholders("pool").size() == 1; });
  EXPECT_EQ(Placeholders("pool").at(0)["JobID"], job);
  EXPECT_EQ(GetPod("lasting")["/metadata/deletionTimestamp"], "");

  const std::vector<Stay> stays = ReadStays(pulses_);
  EXPECT_THAT(stays, SizeIs(made + 1));
  for (const Stay& stay : stays) {
    if (stay.job != job) AwaitSacct(stay.job, "COMPLETED");
  }
  AwaitSacct(job, "RUNNING");
  EXPECT_THAT(FindOverfullJobs(stays, AccountedPlaceholders()), IsEmpty());
}

TEST_F(Pools, APodIsHeldToItsOwnTimeLimitWhileItsPieceGoesOn) {
  Create(Sandbox("long").Sunk("timeout", "10"));
  const std::string job = JobOf(AwaitRunning("long"));
  EXPECT_EQ(ShowJob(job)["TimeLimit"], "00:20:00");
  Create({Sandbox("brief").Sunk("timeout", "1"), Sandbox("longer").Sunk("timeout", "21")});
  EXPECT_EQ(JobOf(AwaitRunning("brief")), job);
  EXPECT_NE(JobOf(AwaitRunning("longer")), job);

  AwaitEvent("brief", "SlurmJobTimedOut");
  AwaitGone("brief");
  EXPECT_EQ(GetPod("long")["/metadata/deletionTimestamp"], "");
  EXPECT_EQ(ShowJob(job)["JobState"], "RUNNING");
}

TEST_F(Pools, APodThatCannotPoolIsWarnedAndGetsItsOwnJob) {
  EXPECT_THAT(TryCreate(Sandbox("own").Slinky("licenses", "solver")).err,
              HasSubstr("cannot join a pool, since it asks for licences"));
  EXPECT_EQ(ShowJob(JobOf(AwaitBound("own")))["JobName"], Namespace() + "/own");
}

}  // namespace
}  // namespace berth::e2e
