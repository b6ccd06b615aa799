// The scheduler as a program: which pods it takes, what it reports, and how it stops.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class SchedulerTest : public ClusterTest {
 protected:
  void ExpectUntouched(const std::string& name) const {
    const Object pod = GetPod(name);
    EXPECT_EQ(NodeOf(pod), "");
    EXPECT_THAT(pod.Items("/status/conditions"), IsEmpty());
    EXPECT_THAT(Events(name), IsEmpty());
    EXPECT_THAT(Placeholders(name), IsEmpty());
  }

  bool RunsAsBatchJob(const std::string& name) const {
    Create(Pod(name));
    return ShowJob(JobOf(AwaitBound(name)))["BatchFlag"] == "1";
  }
};

TEST_F(SchedulerTest, TheOneOnTheClustersPathIsBuiltForItsSlurm) {
  EXPECT_THAT(Exec({"sinfo", "--version"}), HasSubstr(SlurmRelease()));
  EXPECT_THAT(Exec({"berth-scheduler", "--version"}), HasSubstr("Slurm " + SlurmRelease()));
}

TEST_F(SchedulerTest, TheExamplePodRuns) {
  Kubectl({"apply", "-f", "examples/pod.yaml"});
  const Object pod = AwaitPhase("hello", "Succeeded");
  EXPECT_EQ(Kubectl({"logs", "hello"}),
            "Hello from " + NodeOf(pod) + ", as Slurm job " + JobOf(pod));
  EXPECT_EQ(AwaitJobState(JobOf(pod), "COMPLETED")["NodeList"], NodeOf(pod));
}

TEST_F(SchedulerTest, OnlyABatchPlaceholderRunsAScriptAndItRunsAsTheAnnotatedUser) {
  Create(Pod("pod").Sunk("user-id", "2002"));
  const Object pod = AwaitBound("pod");
  EXPECT_EQ(ShowJob(JobOf(pod))["BatchFlag"], HasGuard() ? "0" : "1");
  const Output script =
      TryExec({"--node", NodeOf(pod), "pgrep", "--uid", "2002", "--full", "slurm_script"});
  EXPECT_EQ(script.out.empty(), HasGuard()) << script.out << script.err;
}

TEST_F(SchedulerTest, AutoPicksBatchWhereAnAllocationWouldSkipTheProlog) {
  ReconfigureSlurm({"Prolog=/bin/true"});
  Restart("scheduler");
  EXPECT_TRUE(RunsAsBatchJob("pod"));
}

TEST_F(SchedulerTest, WithNoGuardAPodWaitsUntilTheSiteChoosesBatch) {
  ReconfigureSlurm({"Epilog=/bin/true"});
  Restart("scheduler", "placeholder: {kind: auto}");
  Create(Pod("pod"));
  AwaitUnscheduled("pod", "had no guard");
  EXPECT_TRUE(Placeholders("pod").empty());
  Restart("scheduler", "placeholder: {kind: batch}");
  AwaitRunning("pod");
}

TEST_F(SchedulerTest, TheConfigurationCanInsistOnBatch) {
  Restart("scheduler", "placeholder: {kind: batch}");
  EXPECT_TRUE(RunsAsBatchJob("pod"));
}

TEST_F(SchedulerTest, ItAnswersToEachOfItsNamesAndToNoOther) {
  Create({Pod("foreign").Scheduler("default-scheduler"), Pod("first"),
          Pod("second").Scheduler("tenant-slurm-slurm-scheduler")});
  AwaitRunning("first");
  AwaitRunning("second");
  ExpectUntouched("foreign");
}

TEST_F(SchedulerTest, NamespacesOutOfScopeAreUntouched) {
  const std::string second = NewNamespace();
  const std::string outside = NewNamespace();
  Restart("scheduler", "scheduler: {scope: {type: namespace, namespaces: '" + Namespace() + "," +
                           second + "'}}");
  Create({Pod("pod").Namespace(outside), Pod("pod"), Pod("pod").Namespace(second)});
  AwaitRunning("pod");
  AwaitRunning(second + "/pod");
  ExpectUntouched(outside + "/pod");
  Delete(outside + "/pod");
}

TEST_F(SchedulerTest, TheKillWaitFlagOverridesSlurms) {
  Restart("scheduler", "", {"--slurm-kill-wait=20s"});
  Create({Pod("long").Grace(15), Pod("short").Grace(14)});
  AwaitBound("short");
  AwaitUnscheduled("long", "set it to 14");
}

TEST_F(SchedulerTest, ItReportsItsHealthAndEachDecision) {
  for (const std::string path : {"healthz", "readyz"}) {
    EXPECT_EQ(TryExec({"curl", "-fsS", "http://127.0.0.1:8080/" + path}).status, 0) << path;
  }
  EXPECT_EQ(Metric("berth_leader"), 1);
  const double before = Metric("berth_bindings_total");
  Create(Pod("pod"));
  const Object pod = AwaitBound("pod");
  Await("the binding to be counted", [&] { return Metric("berth_bindings_total") == before + 1; });

  EXPECT_THAT(Split(Dev({"logs", "scheduler", "--lines=200"}), '\n'),
              ::testing::Contains(AllOf(HasSubstr(Namespace() + "/pod"), HasSubstr(NodeOf(pod)),
                                        ::testing::ContainsRegex("job\\W+" + JobOf(pod) + "\\b"))));
}

TEST_F(SchedulerTest, SigtermStopsItCleanlyAndLeavesRunningPodsAlone) {
  Create(Pod("pod"));
  const std::string id = JobOf(AwaitRunning("pod"));
  EXPECT_EQ(Stop("scheduler"), 0);
  EXPECT_EQ(ShowJob(id)["JobState"], "RUNNING");

  Create(Pod("later"));
  Start("scheduler");
  AwaitRunning("later");
  const Object pod = GetPod("pod");
  EXPECT_EQ(pod["/status/phase"], "Running");
  EXPECT_EQ(pod["/metadata/deletionTimestamp"], "");
  Delete("pod");
  AwaitJobState(id, "COMPLETED");
}

}  // namespace
}  // namespace berth::e2e
