// When either the pod or its job ends, so does the other, and never is the node booked twice.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr int kGraceSeconds = 4;

// Seconds since the machine started: the one clock that pods, jobs and tests can all read finely.
double Uptime() { return std::stod(ReadFile("/proc/uptime")); }

class EndingTest : public ClusterTest {
 protected:
  // Runs a pod that ignores SIGTERM and notes the time, twenty times a second, while it lives.
  void RunStubborn(Pod pod = Pod("pod")) {
    heartbeats_ = TempFile();
    Create(pod.Grace(kGraceSeconds)
               .MountSharedFolder()
               .Script("trap '' TERM; while :; do cat /proc/uptime >>" + heartbeats_ +
                       "; usleep 50000; done"));
    const Object running = AwaitRunning("pod");
    job_ = JobOf(running);
    node_ = NodeOf(running);
    Await("a heartbeat", [this] { return !ReadFile(heartbeats_).empty(); });

    // The pod's last state is gone with it, so it is watched.
    watch_ = std::make_unique<Process>(InCluster(
        {"kubectl", "get", "--watch", "-n", Namespace(), "pod", "pod",
         R"(-ojsonpath=:{.status.conditions[?(@.type=="DisruptionTarget")]['status','message']})"}));
    Await("the watch to start", [this] { return !watch_->OutputSoFar().out.empty(); });
  }

  double LastHeartbeat() const { return std::stod(Split(ReadFile(heartbeats_), '\n').back()); }

  void AwaitJobGone() const {
    Await("the job to leave the queue", [this] { return Placeholders("pod").empty(); });
  }

  void ExpectNodeHeldUntilThePodStopped() const {
    AwaitJobGone();
    const double freed = Uptime();
    AwaitGone("pod");
    EXPECT_LE(LastHeartbeat(), freed) << "the pod ran on after Slurm had freed its node";
    EXPECT_THAT(ShowNode(node_)["State"], Not(HasSubstr("DRAIN")));
  }

  void ExpectEvictedFor(const std::string& slurm_reason) const {
    AwaitGone("pod");
    EXPECT_THAT(AwaitEvent("pod", "", slurm_reason)["/message"], HasSubstr(job_));
    Await("DisruptionTarget with " + slurm_reason, [&] {
      const std::string seen = watch_->OutputSoFar().out;
      return Contains(seen, ":True ") && Contains(seen, slurm_reason);
    });
  }

  std::string job_;
  std::string node_;
  std::string heartbeats_;
  std::unique_ptr<Process> watch_;
};

TEST_F(EndingTest, SacctShowsWhetherThePodSucceededOrFailed) {
  Create({Pod("good").Script("exit 0"), Pod("bad").Script("exit 3")});
  EXPECT_EQ(AwaitSacct(JobOf(AwaitPhase("good", "Succeeded")), "COMPLETED")["ExitCode"], "0:0");
  EXPECT_EQ(AwaitSacct(JobOf(AwaitPhase("bad", "Failed")), "FAILED")["ExitCode"], "3:0");
  EXPECT_EQ(Pods().size(), 2U) << "a finished pod is its owner's to delete";
}

TEST_F(EndingTest, ADeletedPodsJobCompletesOnceItsContainersHaveStopped) {
  RunStubborn();
  Delete("pod");
  ExpectNodeHeldUntilThePodStopped();
  AwaitSacct(job_, "COMPLETED");
}

TEST_F(EndingTest, DeletingAQueuedPodCancelsItsJob) {
  AwaitJobState(Sbatch({"--nodelist=n1", "--exclusive"}), "RUNNING");
  Create(Pod("pod").Sunk("required-nodes", "n1"));
  const std::string id = AwaitPlaceholder("pod")["JobID"];
  Delete("pod");
  AwaitJobState(id, "CANCELLED");
}

TEST_F(EndingTest, ScancelEvictsThePodWhileSlurmHoldsTheNode) {
  RunStubborn();
  Exec({"scancel", job_});
  ExpectNodeHeldUntilThePodStopped();
  ExpectEvictedFor("CANCELLED");
  EXPECT_EQ(ShowJob(job_)["JobState"], "CANCELLED");
}

TEST_F(EndingTest, APreemptorStartsOnlyAfterAPodThatIgnoresSigtermHasExited) {
  RunStubborn(Pod("pod").Sunk("user-id", "2001"));
  const std::string report = TempFile();
  ASSERT_NE(Exec({"--node", node_, "pgrep", "--count", "--full", heartbeats_}), "0");
  const double submitted = Uptime();
  // A job sees its node's processes, those in containers too. The pod's names its file.
  const std::string preemptor =
      Sbatch({"--partition=high", "--exclusive", "--nodelist=" + node_},
             "{ cat /proc/uptime; pgrep --count --full " + heartbeats_ + "; } >" + report + "; :");
  AwaitJobState(preemptor, "COMPLETED");
  ExpectEvictedFor("PREEMPTED");

  const Words lines = Split(ReadFile(report), '\n');
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_GE(LastHeartbeat(), submitted + kGraceSeconds - 1) << "the pod had its grace period";
  EXPECT_LT(LastHeartbeat(), std::stod(lines[0])) << "the preemptor started beside the pod";
  EXPECT_EQ(lines[1], "0") << "processes of the pod when the preemptor started";
  AwaitSacct(job_, "PREEMPTED");
}

TEST_F(EndingTest, TheTimeLimitEvictsThePodWhileSlurmHoldsTheNode) {
  RunStubborn(Pod("pod").Sunk("timeout", "30"));
  // The shortest limit is a minute. Slurm still looks only every 30 s.
  Exec({"scontrol", "update", "JobId=" + job_, "EndTime=now+2"});
  ExpectNodeHeldUntilThePodStopped();
  ExpectEvictedFor("TIMEOUT");
  EXPECT_EQ(ShowJob(job_)["JobState"], "TIMEOUT");
}

TEST_F(EndingTest, ANodeFailureEvictsThePodAndTheNodeStaysDown) {
  // With 2, any answer returns the node to service, and 24.11 counts one up to 2 s after it came.
  ReconfigureSlurm({"ReturnToService=1"});
  RunStubborn();
  Pause("slurmd-" + node_);
  Exec({"scontrol", "update", "NodeName=" + node_, "State=DOWN", "Reason=broken fan"});
  ExpectEvictedFor("NODE_FAIL");
  AwaitJobState(job_, "NODE_FAIL");
  EXPECT_THAT(ShowNode(node_)["Reason"], StartsWith("broken fan"));
}

TEST_F(EndingTest, SuspensionEvictsThePodAndEndsTheJob) {
  RunStubborn();
  Exec({"scontrol", "suspend", job_});
  ExpectEvictedFor("SUSPENDED");
  AwaitJobGone();
}

TEST_F(EndingTest, APodKeptByAFinalizerFreesItsNodeOnceItHasStopped) {
  RunStubborn(Pod("pod").Set("/metadata/finalizers", R"(["example.com/keep"])"));
  Defer([this] {
    Kubectl({"patch", "pod", "pod", "--type=merge", R"(--patch={"metadata": {"finalizers": []}})"});
  });
  Exec({"scancel", job_});
  AwaitJobGone();
  EXPECT_EQ(GetPod("pod")["/status/phase"], "Failed");
  EXPECT_THAT(ShowNode(node_)["State"], Not(HasSubstr("DRAIN")));
}

TEST_F(EndingTest, APodThatOutlastsKillWaitDrainsItsNodeUntilItIsGone) {
  ReconfigureSlurm({"KillWait=10"});
  AwaitKillWaitRead(10);
  RunStubborn();
  const std::string next = Sbatch({"--exclusive", "--nodelist=" + node_});
  Pause("kubelet-" + node_);
  Exec({"scancel", job_});

  AwaitJobGone();
  const Record node = ShowNode(node_);
  EXPECT_THAT(node["State"], HasSubstr("DRAIN"));
  EXPECT_THAT(node["Reason"], StartsWith("scheduler: k8s pod deletion timeout for job " + job_));
  Consistently(
      "the next job waits", [&] { return ShowJob(next)["JobState"] == "PENDING"; },
      std::chrono::seconds(2));

  Resume("kubelet-" + node_);
  AwaitJobState(next, "RUNNING");
  // Its kubelet reports the stop a moment before it removes the pod.
  const Object pod = GetPod("pod");
  EXPECT_TRUE(!pod.Exists() || pod["/status/phase"] == "Failed");
}

TEST_F(EndingTest, APodWhoseFinalPhaseIsTakenBackStillGoesWithItsJob) {
  Create(Pod("pod"));
  const std::string job = JobOf(AwaitRunning("pod"));
  // Otherwise it would race the two writes, which stand for somebody's and for its own.
  const std::string kubelet = "kubelet-" + NodeOf(GetPod("pod"));
  Pause(kubelet);
  for (const std::string phase : {"Failed", "Running"}) {
    Kubectl(
        {"patch", "pod", "pod", "--subresource=status", "-p", "status: {phase: " + phase + "}"});
  }
  Exec({"scancel", job});
  AwaitEvent("pod", "SlurmJobCancelled");
  Resume(kubelet);
  AwaitGone("pod");
}

// Only a program of its own lets a user set these variables, so the guard is run by hand. Berth
// releases the made-up key, and cannot prove that.
TEST_F(EndingTest, TheGuardLeavesAUsersJobButHoldsAPlaceholderWhoseReleaseIsUnproven) {
  const std::string guard = TempFile(ReadFile("scheduler/node/berth-epilog"));
  WriteFile(SharedFolder() + "/.berth-hold-endpoints", "http://10.77.0.1:8081\n");
  const auto run_for = [&](const std::string& job, const std::string& seconds) {
    return TryExec({"--node", "n1", "timeout", seconds, "env", "SLURM_SCRIPT_CONTEXT=epilog_slurmd",
                    "SLURM_JOB_ID=" + job, "SLURMD_NODENAME=n1", "SPANK_BERTH_HOLD=10.77.0.1:8081",
                    "SPANK_BERTH_KEY=mine", "SPANK_BERTH_WAIT=120", "SPANK_BERTH_RELEASE=0", "bash",
                    guard})
        .status;
  };
  EXPECT_EQ(run_for(Sbatch({}, "exec sleep 3600", 2001), "100"), 0);
  Create(Pod("pod"));
  constexpr int kTimedOut = 124;
  EXPECT_EQ(run_for(JobOf(AwaitBound("pod")), "3"), kTimedOut);
  EXPECT_EQ(Exec({"sinfo", "--noheader", "--list-reasons"}), "");
}

}  // namespace
}  // namespace berth::e2e
