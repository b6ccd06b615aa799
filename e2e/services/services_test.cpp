// Pods with long grace periods, and services under a time limit. Most of their time is spent
// waiting, so each test watches several pods at once.

#include <gmock/gmock.h>

#include <chrono>
#include <set>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Lt;

class Services : public ClusterTest {
 protected:
  // A Deployment would replace the pods that the base class removes.
  void TearDown() override {
    Defer([this] { Kubectl({"delete", "deployments", "--all", "--wait=false"}); });
    ClusterTest::TearDown();
  }

  void Deploy(const std::string& name, int replicas, Pod pod) const {
    pod.Label("app", name).Remove("/spec/restartPolicy");
    Apply(R"({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": ")" + name +
          R"("}, "spec": {"replicas": )" + std::to_string(replicas) +
          R"(, "selector": {"matchLabels": {"app": ")" + name + R"("}}, "template": )" +
          pod.TemplateJson() + "}}");
    AwaitRollout(name);
  }

  void AwaitRollout(const std::string& name) const {
    Kubectl({"rollout", "status", "--timeout=60s", "deployment/" + name});
  }

  // It notes the time of its SIGTERM, and goes on noting that it is alive until it is killed.
  Pod Draining(const std::string& name, const std::string& node) const {
    const std::string file = File(name);
    return Pod(name)
        .Grace(60)
        .Sunk("required-nodes", node)
        .MountSharedFolder()
        .Script(
            "[ -z \"$NEXT\" ] || { trap 'exit 0' TERM; sleep 3600 & wait; }; trap 'cat "
            "/proc/uptime >>" +
            file + "-term' TERM; while :; do cat /proc/uptime >>" + file +
            "-alive; sleep 0.2; done");
  }

  std::string File(const std::string& name) const {
    return SharedFolder() + "/" + Namespace() + "-" + name;
  }
  double FirstTimeIn(const std::string& name) const { return std::stod(ReadFile(File(name))); }
  double LastAlive(const std::string& pod) const {
    return std::stod(Split(ReadFile(File(pod + "-alive")), '\n').back());
  }
  double TimeGivenTo(const std::string& pod) const {
    return LastAlive(pod) - FirstTimeIn(pod + "-term");
  }

  std::string Preempt(const std::string& pod) const {
    return Sbatch({"--partition=high", "--exclusive", "--nodelist=" + NodeOf(GetPod(pod))},
                  "cat /proc/uptime >" + File(pod + "-preemptor"));
  }
};

TEST_F(Services, ALongGracePeriodIsGivenInFullOrAsSlurmAllowsAndOverlapsWithNoPreemptor) {
  ReconfigureSlurm({"PartitionName=notice Nodes=n4 GraceTime=45"});
  Create({Draining("shortened", "n2"),
          Draining("held", "n3").Label("berth.slurm/profile", "holding"),
          Draining("warned", "n4").Sunk("partition", "notice")});
  Deploy("rolled", 1, Draining("rolled", "n1"));
  const std::string rolled = Pods("app=rolled").at(0)["/metadata/name"];
  const Words victims{"shortened", "held", "warned"};
  for (const std::string& pod : Concat(victims, {"rolled"})) {
    Await(pod + " to be alive", [&] { return !ReadFile(File(pod + "-alive")).empty(); });
  }

  Kubectl({"set", "env", "deployment/rolled", "NEXT=1"});
  Words preemptors;
  for (const std::string& pod : victims) preemptors.push_back(Preempt(pod));
  AwaitEvent("shortened", "SlurmJobPreempted", "24 s of its grace period of 60");
  AwaitGone("shortened");
  Kill("scheduler");
  Start("scheduler");
  for (const std::string& pod : Concat(victims, {rolled})) AwaitGone(pod);
  for (const std::string& preemptor : preemptors) AwaitJobState(preemptor, "COMPLETED");

  // The pod notes the time only five times a second, and a shell runs its trap between commands.
  const auto all_of_it = Ge(58.0);
  const auto what_slurm_allows = AllOf(Ge(22.0), Lt(30.0));
  EXPECT_THAT(TimeGivenTo("rolled"), all_of_it);
  EXPECT_THAT(TimeGivenTo("warned"), all_of_it);
  EXPECT_THAT(TimeGivenTo("shortened"), what_slurm_allows);
  if (HasGuard()) {
    EXPECT_THAT(TimeGivenTo("held"), all_of_it);
  } else {
    EXPECT_THAT(TimeGivenTo("held"), what_slurm_allows);
  }
  for (const std::string& pod : victims) {
    EXPECT_LT(LastAlive(pod), FirstTimeIn(pod + "-preemptor")) << pod;
    EXPECT_THAT(Events(pod, "SlurmNodeDrained"), testing::IsEmpty()) << pod;
  }
}

TEST_F(Services, ADeploymentKeepsAReadyReplicaThroughTwoTimeLimits) {
  ReconfigureSlurm({"PartitionName=brief Nodes=n[1-4] DefaultTime=1"});
  Create(Pod("unaware").Sunk("partition", "brief"));
  Kubectl({"create", "poddisruptionbudget", "web", "--selector=app=web", "--min-available=1"});
  Deploy(
      "web", 2,
      Pod("")
          .Sunk("partition", "brief")
          .Annotate("berth.slurm/before-time-limit", "replace")
          .Set("/spec/containers/0/readinessProbe",
               R"({"exec": {"command": ["true"]}, "initialDelaySeconds": 3, "periodSeconds": 1})"));
  const std::string first = Pods("app=web").at(0)["/metadata/name"];

  std::set<std::string> jobs;
  const auto has_ready_replica = [&] {
    std::vector<Object> ready = Pods("app=web");
    std::erase_if(ready, [](const Object& pod) {
      return pod.Condition("Ready")["/status"] != "True" ||
             !pod["/metadata/deletionTimestamp"].empty();
    });
    for (const Object& pod : ready) jobs.insert(JobOf(pod));
    return !ready.empty();
  };
  Consistently("a replica to be Ready", has_ready_replica, std::chrono::minutes(2));
  EXPECT_THAT(jobs, testing::SizeIs(Ge(6U)));
  for (const std::string& job : jobs) EXPECT_NE(ShowJob(job)["JobState"], "TIMEOUT");
  AwaitEvent(first, "ReplacedBeforeTimeLimit");
  EXPECT_THAT(AwaitEvent("unaware", "SlurmTimeLimitWarning")["/message"],
              HasSubstr("berth.slurm/before-time-limit: replace"));
}

TEST_F(Services, ReplicasLeaveADrainedNodeAndOtherPodsAreTold) {
  Create(Pod("other").Sunk("required-nodes", "n1"));
  // Slurm has only n1 for them at first.
  Exec({"scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=not yet"});
  Deploy(
      "web", 2,
      Pod("").Sunk("partition", "sandboxes").Annotate("berth.slurm/before-time-limit", "replace"));
  const std::string first = Pods("app=web").at(0)["/metadata/name"];
  Exec({"scontrol", "update", "NodeName=n2", "State=RESUME"});
  Exec({"scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=bad fan"});
  AwaitEvent("other", "SlurmMaintenanceWarning", "bad fan");
  AwaitEvent(first, "ReplacedForMaintenance");
  Await("both replicas to be on n2", [&] {
    const std::vector<Object> pods = Pods("app=web");
    return pods.size() == 2 && NodeOf(pods[0]) == "n2" && NodeOf(pods[1]) == "n2";
  });
  EXPECT_EQ(GetPod("other")["/status/phase"], "Running");
}

TEST_F(Services, TheExampleRuns) {
  Kubectl({"apply", "-f", "examples/gpu-service.yaml"});
  AwaitRollout("model");
  for (const Object& pod : Pods("app=model")) {
    EXPECT_EQ(pod["/spec/terminationGracePeriodSeconds"], "120");
    EXPECT_THAT(pod.Annotation("berth.slurm/placeholder"), HasSubstr("replace=1"));
  }
}

}  // namespace
}  // namespace berth::e2e
