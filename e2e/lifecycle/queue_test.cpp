// What decides a pod's place in Slurm's queue, and how that is changed.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;

class QueueTest : public ClusterTest {
 protected:
  static std::string Fill(const std::string& partition) {
    std::string id = Sbatch({"--partition=" + partition, "--nodes=2", "--exclusive", "--time=30"});
    AwaitJobState(id, "RUNNING");
    return id;
  }

  // Each is KEY=VALUE, or KEY- to remove it.
  void Edit(const std::string& pod, const Words& annotations) const {
    Kubectl(Concat({"annotate", "--overwrite", "pod", pod}, annotations));
  }

  static void AwaitField(const std::string& job, const std::string& field,
                         const std::string& value) {
    Await(field + " to be " + value, [&] { return ShowJob(job)[field] == value; });
  }

  const std::string sunk_ = "sunk.coreweave.com/";
};

TEST_F(QueueTest, AQueuedJobFollowsItsPodsEditsAsItsUser) {
  Fill("sandboxes");
  Create(Pod("pod")
             .Sunk("user-id", "2001")
             .Sunk("partition", "sandboxes")
             .Sunk("timeout", "60")
             .Sunk("constraints", "east"));
  const std::string job = AwaitPlaceholder("pod")["JobID"];
  Edit("pod", {sunk_ + "account=restricted"});
  EXPECT_THAT(AwaitUnscheduled("pod", "refused to make the pod's edit"),
              HasSubstr("Invalid account"));

  Edit("pod", {sunk_ + "account=prod", sunk_ + "qos=urgent", sunk_ + "timeout=90",
               sunk_ + "constraints-", sunk_ + "priority=0", "berth.slurm/nice=50"});
  AwaitUnscheduled("pod", "JobHeld");
  Edit("pod", {sunk_ + "partition=hpc-prod"});
  AwaitField(job, "Partition", "hpc-prod");
  Edit("pod", {sunk_ + "priority-"});
  const Object pod = AwaitRunning("pod");
  EXPECT_EQ(JobOf(pod), job);
  EXPECT_THAT(NodeOf(pod), AnyOf("n3", "n4"));
  const Record record = ShowJob(job);
  EXPECT_EQ(
      record["Account"] + " " + record["QOS"] + " " + record["TimeLimit"] + " " + record["Nice"],
      "prod urgent 01:30:00 50");
}

TEST_F(QueueTest, APodWaitsForItsDependencyAndItsTime) {
  const std::string good = Sbatch({"--hold"}, "true");
  const std::string bad = Sbatch({"--hold"}, "false");
  Create({Pod("after").Annotate("berth.slurm/dependency", "afterok:" + good),
          Pod("never").Annotate("berth.slurm/dependency", "afterok:" + bad),
          Pod("later").Annotate("berth.slurm/begin", "2040-01-20T16:00+01:00")});
  AwaitUnscheduled("after", "(Dependency)");
  AwaitUnscheduled("never", "(Dependency)");
  const std::string later = AwaitPlaceholder("later")["JobID"];
  AwaitUnscheduled("later", "(BeginTime)");
  EXPECT_THAT(Exec({"env", "TZ=UTC", "scontrol", "show", "job", later}),
              HasSubstr("EligibleTime=2040-01-20T15:00:00"));

  Exec({"scontrol", "release", good + "," + bad});
  AwaitBound("after");
  AwaitUnscheduled("never", "DependencyNeverSatisfied");
  Edit("never", {"berth.slurm/dependency-"});
  Edit("later", {"berth.slurm/begin-"});
  AwaitBound("never");
  EXPECT_EQ(JobOf(AwaitBound("later")), later);
}

TEST_F(QueueTest, APriorityClassMeansWhatTheSiteSays) {
  for (const char* name : {"mapped", "unmapped"}) {
    Kubectl({"create", "priorityclass", name, "--value=1"});
    Defer([name] { Exec({"kubectl", "delete", "priorityclass", name}); });
  }
  Restart("scheduler", "priorityClasses: {mapped: {qos: urgent, nice: 7}}");
  Create({Pod("a").Sunk("user-id", "2001").Set("/spec/priorityClassName", R"("mapped")"),
          Pod("b").Set("/spec/priorityClassName", R"("unmapped")")});
  const Record job = ShowJob(JobOf(AwaitBound("a")));
  EXPECT_EQ(job["QOS"] + " " + job["Nice"], "urgent 7");
  AwaitEvent("b", "SlurmWarning", "priorityClassName \"unmapped\" has no effect");
}

TEST_F(QueueTest, PreferStaysAWishWhenItsNodesAreRuledOut) {
  const std::string blocker = Sbatch({"--nodes=4", "--exclusive"});
  AwaitJobState(blocker, "RUNNING");
  Create(Pod("queued").Sunk("prefer", "east"));
  const std::string job = AwaitPlaceholder("queued")["JobID"];
  Defer([] { Exec({"kubectl", "uncordon", "n1", "n2"}); });
  Exec({"kubectl", "cordon", "n1", "n2"});
  AwaitField(job, "ExcNodeList", "n[1-2]");
  Exec({"scancel", blocker});
  Create(Pod("new").Sunk("prefer", "east"));
  for (const char* pod : {"queued", "new"}) EXPECT_THAT(NodeOf(AwaitBound(pod)), AnyOf("n3", "n4"));
}

TEST_F(QueueTest, APodWithNoTimeLimitRunsUntilNextMonthsMaintenance) {
  Exec({"scontrol", "create", "reservation", "ReservationName=ahead", "StartTime=now+30days",
        "Duration=1-0", "Nodes=ALL", "Users=root", "Flags=maint"});
  Defer([] {
    Exec({"scontrol", "delete", "ReservationName=ahead"});
    // Or else the next test's pods would be cut too.
    const auto reads = [] { return Metric("berth_slurm_calls_total{call=\"list_reservations\""); };
    const double before = reads();
    Await("Berth to read that", [&] { return reads() >= before + 2; });
  });
  // The first may come before Berth has read the reservation, and is then amended.
  for (const char* pod : {"first", "second"}) {
    Create(Pod(pod).Sunk("user-id", "2001"));
    EXPECT_THAT(ShowJob(JobOf(AwaitBound(pod)))["TimeLimit"], testing::StartsWith("29-22:5"));
    AwaitEvent(pod, "SlurmWarning", "its nodes are reserved from");
  }
}

}  // namespace
}  // namespace berth::e2e
