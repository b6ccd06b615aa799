// Endings in which the pod, its kubelet or Berth does not do its part. KillWait is 12 s.

#include "e2e/faults/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class HardEndings : public FaultTest {
 protected:
  static bool IsDrained() { return Contains(ShowNode("n1")["State"], "DRAIN"); }

  static void AwaitDrainedFor(const std::string& job) {
    Await("n1 to be drained", IsDrained);
    EXPECT_THAT(ShowNode("n1")["Reason"],
                StartsWith("scheduler: k8s pod deletion timeout for job " + job));
  }
};

TEST_F(HardEndings, AForceDeletedPodKeepsItsPlaceholderWhileItMayRun) {
  const std::string pulse = TempFile();
  const std::string start = TempFile();
  const std::string job = Run(OnN1("pod").Grace(6).MountSharedFolder().Script(
      "while :; do cat /proc/uptime >>" + pulse + "; usleep 50000; done"));
  const std::string next = Sbatch({"--exclusive", "--nodelist=n1"}, "cat /proc/uptime >" + start);
  const double deleted = std::stod(ReadFile("/proc/uptime"));
  Kubectl({"delete", "pod", "pod", "--force"});
  AwaitJobState(next, "COMPLETED");
  EXPECT_GT(std::stod(ReadFile(start)), deleted + 6);
  EXPECT_GT(std::stod(ReadFile(start)), std::stod(Split(ReadFile(pulse), '\n').back()));
  EXPECT_EQ(ShowJob(job)["JobState"], "COMPLETED");
}

TEST_F(HardEndings, APodOnADeadKubeletGivesUpItsJobForADrain) {
  const std::string job = Run(OnN1("pod").Grace(1));
  Kill("kubelet-n1");
  Delete("pod");
  AwaitDrainedFor(job);
  AwaitJobState(job, "COMPLETED");
  EXPECT_THAT(AwaitEvent("pod", "SlurmNodeDrained")["/message"], HasSubstr("kubelet"));
  Start("kubelet-n1");
  AwaitGone("pod");
  Await("n1 to be resumed", [] { return !IsDrained(); });
}

TEST_F(HardEndings, AFailedPhaseThatNoKubeletWroteFreesNothing) {
  const std::string job = Run(OnN1("pod").Grace(1));
  Kill("kubelet-n1");
  // What Kubernetes' controllers write, in their own time, when a kubelet falls silent.
  Kubectl({"patch", "node", "n1", "--subresource=status", "--patch",
           R"({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})"});
  Kubectl({"patch", "pod", "pod", "--subresource=status", "--patch",
           R"({"status": {"phase": "Failed"}})"});
  AwaitDrainedFor(job);
  Await("the job to end", [this] { return Placeholders("pod").empty(); });
  EXPECT_TRUE(IsDrained());
  Start("kubelet-n1");
  Await("n1 to be resumed", [] { return !IsDrained(); });
  EXPECT_EQ(GetPod("pod")["/status/containerStatuses/0/state/running"], "");
}

TEST_F(HardEndings, WithBerthDownOnlyTheGuardCanDrainTheNode) {
  const std::string job = Run(OnN1("pod"));
  Kill("scheduler");
  Exec({"scancel", job});
  Await("the job to leave the queue", [this] { return Placeholders("pod").empty(); });
  EXPECT_EQ(IsDrained(), HasGuard());
  if (HasGuard()) AwaitDrainedFor(job);
  EXPECT_EQ(GetPod("pod")["/status/phase"], "Running");
  Start("scheduler");
  AwaitEvent("pod", "SlurmJobCancelled", job);
  AwaitGone("pod");
  Await("n1 to take jobs", [] { return !IsDrained(); });
}

TEST_F(HardEndings, ThePodIsWarnedOfPreemptionAndOfItsTimeLimit) {
  Exec({"scontrol", "update", "PartitionName=sandboxes", "GraceTime=600"});
  Defer([] { Exec({"scontrol", "update", "PartitionName=sandboxes", "GraceTime=0"}); });
  const std::string victim = Run(OnN1("victim").Sunk("partition", "sandboxes"));
  const std::string brief = Run(Pod("brief").Sunk("required-nodes", "n3").Sunk("timeout", "4"));
  Sbatch({"--partition=high", "--exclusive", "--nodelist=n1"});
  AwaitEvent("victim", "SlurmPreemptionWarning", victim);
  AwaitEvent("brief", "SlurmTimeLimitWarning", brief);
  ExpectUnharmed("victim", victim);
  ExpectUnharmed("brief", brief);
}

}  // namespace
}  // namespace berth::e2e
