// A pod that cannot run yet, or cannot run as it is, says why and runs once it can.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class WaitingTest : public ClusterTest {
 protected:
  std::string FillSlurm() {
    std::string id = Sbatch({"--nodes=4", "--exclusive", "--time=30"});
    AwaitJobState(id, "RUNNING");
    return id;
  }

  // Berth takes pods in order, so it has seen every earlier pod once it has bound a new one.
  void AwaitEarlierPodsSeen() {
    Create(Pod("witness"));
    AwaitBound("witness");
  }
};

TEST_F(WaitingTest, APodWaitsWhileSlurmIsFullAndStartsWhenItIsNot) {
  const std::string blocker = FillSlurm();
  Create(Pod("pod").Sunk("timeout", "10"));
  const std::string id = AwaitPlaceholder("pod")["JobID"];
  EXPECT_THAT(AwaitUnscheduled("pod", "Resources"), HasSubstr(id));
  AwaitEvent("pod", "FailedScheduling", "Resources");

  // Backfill expects it to start when the blocker's time is up. Berth shows that to the minute.
  const std::string start = ShowJob(blocker)["EndTime"];
  AwaitUnscheduled("pod", start.substr(start.find('T') + 1, 5));
  EXPECT_EQ(NodeOf(GetPod("pod")), "");

  Exec({"scancel", blocker});
  const Object pod = AwaitRunning("pod");
  EXPECT_EQ(JobOf(pod), id);
  EXPECT_EQ(NodeOf(pod), ShowJob(id)["NodeList"]);
  EXPECT_THAT(AwaitEvent("pod", "Scheduled")["/message"], HasSubstr(NodeOf(pod)));
}

TEST_F(WaitingTest, OnlyItsOwnUsersPodSharesTheNodeOfAnExclusiveUserJob) {
  const std::string job = Sbatch({"--exclusive=user", "--nodelist=n1"}, "exec sleep 3600", 2001);
  AwaitJobState(job, "RUNNING");
  Create({Pod("same").Sunk("user-id", "2001").Sunk("required-nodes", "n1"),
          Pod("other").Sunk("user-id", "2002").Sunk("partition", "sandboxes")});
  EXPECT_EQ(NodeOf(AwaitRunning("same")), "n1");
  EXPECT_EQ(NodeOf(AwaitRunning("other")), "n2");

  Create(Pod("insistent").Sunk("user-id", "2002").Sunk("required-nodes", "n1"));
  AwaitUnscheduled("insistent", "Resources");
  Exec({"scancel", job});
  Delete("same");
  EXPECT_EQ(NodeOf(AwaitBound("insistent")), "n1");
}

TEST_F(WaitingTest, APodIsBoundOnlyAfterTheProlog) {
  const std::string latch = TempFile();
  const std::string prolog =
      TempFile("#!/bin/sh\necho started >" + latch + "\n" + "until /bin/grep -q open " + latch +
               "; do /bin/sleep 0.2; done\n");
  Exec({"chmod", "+x", prolog});
  ReconfigureSlurm({"Prolog=" + prolog, "PrologFlags=Alloc", "KillWait=31"});
  AwaitKillWaitRead(31);
  Defer([latch] { WriteFile(latch, "open"); });

  Create(Pod("pod"));
  Await("the Prolog to start", [&] { return Contains(ReadFile(latch), "started"); });
  Consistently(
      "the pod is unbound", [this] { return NodeOf(GetPod("pod")).empty(); },
      std::chrono::seconds(3));
  WriteFile(latch, "open");
  AwaitRunning("pod");
}

TEST_F(WaitingTest, APodIsTriedAgainAfterEitherPrologFails) {
  // 22.05 looks for a PrologSlurmctld only as it starts.
  Defer([] { Dev({"restart", "slurmctld"}); });
  int kill_wait = 30;
  for (const std::string key : {"Prolog", "PrologSlurmctld"}) {
    const std::string script = TempFile();
    WriteFile(script, "#!/bin/sh\n! /bin/mkdir " + script + ".failed 2>/dev/null\n");
    Exec({"chmod", "+x", script});
    ReconfigureSlurm(
        {key + "=" + script, "PrologFlags=Alloc", "KillWait=" + std::to_string(++kill_wait)});
    if (key == "PrologSlurmctld") Dev({"restart", "slurmctld"});
    AwaitKillWaitRead(kill_wait);
    const std::string name = "pod-" + std::to_string(kill_wait);
    Create(Pod(name));
    EXPECT_THAT(AwaitEvent(name, "FailedScheduling", "will submit it again")["/message"],
                testing::HasSubstr("Prolog"));
    AwaitRunning(name);
  }
}

TEST_F(WaitingTest, AGatedPodGetsNoJobUntilTheGateGoes) {
  Create(Pod("pod").Set("/spec/schedulingGates", R"([{"name": "example.com/quota"}])"));
  AwaitEarlierPodsSeen();
  EXPECT_THAT(Placeholders("pod"), IsEmpty());
  EXPECT_EQ(GetPod("pod").Condition("PodScheduled")["/reason"], "SchedulingGated");
  Kubectl({"patch", "pod", "pod", "--type=merge", R"(--patch={"spec": {"schedulingGates": []}})"});
  AwaitBound("pod");
}

TEST_F(WaitingTest, ARefusedPodStaysPendingWithOneEventThatNamesCauseAndFix) {
  struct Case {
    Pod pod;
    std::string reason;
    Words message;
  };
  const std::string invalid = "FailedScheduling";
  const std::string rejected = "SlurmJobSubmitFailed";
  const std::vector<Case> cases = {
      {Pod("grace").Grace(25), invalid, {"terminationGracePeriodSeconds", "25", "24"}},
      {Pod("no-requests").Remove("/spec/containers/0/resources"),
       invalid,
       {"Nothing would hold", "a cpu and a memory limit"}},
      {Pod("user-name").Sunk("user-id", "somebody"), invalid, {"somebody", "knows no such user"}},
      {Pod("sharing").Sunk("exclusive", "maybe"), invalid, {"maybe", "none"}},
      {Pod("disagree").Sunk("qos", "normal").Slinky("qos", "urgent"),
       invalid,
       {"normal", "urgent"}},
      {Pod("partition").Sunk("partition", "nowhere"), rejected, {"partition", "nowhere"}},
      {Pod("account").Sunk("account", "restricted"), rejected, {"account", "restricted"}},
      {Pod("qos").Sunk("qos", "platinum"), rejected, {"qos", "platinum"}},
      {Pod("feature").Sunk("constraints", "north"), rejected, {"north"}},
  };
  for (const Case& each : cases) Create(each.pod);
  Create(Pod("longest-grace").Grace(24));
  AwaitRunning("longest-grace");

  for (const Case& each : cases) {
    const std::string name = Object::Parse(each.pod.Json())["/metadata/name"];
    SCOPED_TRACE(name);
    const std::string condition = AwaitUnscheduled(name);
    const Object event = AwaitEvent(name, each.reason);
    for (const std::string& part : each.message) {
      EXPECT_THAT(condition, HasSubstr(part));
      EXPECT_THAT(event["/message"], HasSubstr(part));
    }
    EXPECT_THAT(Placeholders(name), IsEmpty());
  }
  // Long enough for retries, which must neither repeat an event nor delete a pod.
  const std::string warnings = "/api/v1/namespaces/" + Namespace() +
                               "/events?fieldSelector=type=Warning,source=slurm-scheduler";
  Consistently(
      "each refused pod is there, with one event",
      [&] {
        return Pods().size() == cases.size() + 1 && ApiGet(warnings).Items().size() == cases.size();
      },
      std::chrono::seconds(6));
}

TEST_F(WaitingTest, ARejectedPodRunsOnceSlurmHasChanged) {
  Create(Pod("pod").Sunk("partition", "late"));
  AwaitEvent("pod", "SlurmJobSubmitFailed");
  Exec({"scontrol", "create", "PartitionName=late", "Nodes=n3"});
  Defer([this] {
    Delete("pod");
    Await("the partition to go",
          [] { return TryExec({"scontrol", "delete", "PartitionName=late"}).status == 0; });
  });
  EXPECT_EQ(NodeOf(AwaitBound("pod")), "n3");
  EXPECT_THAT(Events("pod", "SlurmJobSubmitFailed"), SizeIs(1));
}

TEST_F(WaitingTest, APodThatNoNodeCanHoldSaysSoAndDelaysNobody) {
  Create(Pod("huge").Request("cpu", "9"));
  EXPECT_THAT(AwaitUnscheduled("huge"), ::testing::ContainsRegex("cpu|CPU"));
  AwaitEarlierPodsSeen();
  EXPECT_EQ(NodeOf(GetPod("huge")), "");
}

TEST_F(WaitingTest, TheGracePeriodsLimitFollowsSlurmsKillWait) {
  Create(Pod("pod").Grace(30));
  AwaitUnscheduled("pod", "KillWait");
  ReconfigureSlurm({"KillWait=36"});
  AwaitBound("pod");
  Create(Pod("longer").Grace(31));
  AwaitUnscheduled("longer", "36");
}

}  // namespace
}  // namespace berth::e2e
