// What a pod asks for is what Slurm is asked for.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::MatchesRegex;

// Under a device plugin a job has all of them.

class RequestTest : public ClusterTest {
 protected:
  struct Case {
    Pod pod;
    std::string field;    // Of `scontrol show job`.
    std::string pattern;  // For the whole value.
  };

  // With the partition down Slurm queues every job, so no case waits for another to end.
  void ExpectQueuedJobs(const std::vector<Case>& cases) {
    Exec({"scontrol", "update", "PartitionName=all", "State=DOWN"});
    Defer([this] {
      Kubectl({"delete", "pods", "--all", "--wait=false"});
      Exec({"scontrol", "update", "PartitionName=all", "State=UP"});
    });
    std::vector<Pod> pods;
    for (const Case& each : cases) pods.push_back(each.pod);
    Create(pods);
    for (const Case& each : cases) {
      const std::string name = Object::Parse(each.pod.Json())["/metadata/name"];
      EXPECT_THAT(ShowJob(AwaitPlaceholder(name)["JobID"])[each.field], MatchesRegex(each.pattern))
          << each.field << " of " << name;
    }
  }

  void ExpectIdentityAndPlace(const std::string& prefix, Pod pod) {
    const std::string reservation = Reserve("n4");
    const std::pair<std::string, std::string> annotations[] = {
        {"partition", "hpc-prod"}, {"account", "prod"},     {"qos", "urgent"},
        {"wckey", "nightly"},      {"constraints", "west"}, {"reservation", reservation},
        {"user-id", "2001"},       {"group-id", "3000"}};
    for (const auto& [key, value] : annotations) pod.Annotate(prefix + key, value);
    Create(pod);

    const Object running = AwaitRunning("pod");
    const Record job = ShowJob(JobOf(running));
    EXPECT_EQ(job["Reservation"], reservation);
    EXPECT_EQ(job["Features"], "west");
    EXPECT_EQ(job["TimeLimit"], "00:09:00");

    const Record accounted = AwaitSacct(JobOf(running), "RUNNING");
    EXPECT_EQ(accounted["JobName"], Namespace() + "/pod");
    EXPECT_EQ(accounted["Partition"], "hpc-prod");
    EXPECT_EQ(accounted["Account"], "prod");
    EXPECT_EQ(accounted["QOS"], "urgent");
    EXPECT_EQ(accounted["WCKey"], "nightly");
    EXPECT_EQ(accounted["UID"], "2001");
    EXPECT_EQ(accounted["GID"], "3000");
    EXPECT_EQ(accounted["NodeList"], "n4");
    EXPECT_EQ(NodeOf(running), "n4");
  }

 private:
  std::string Reserve(const std::string& node) {
    Exec({"scontrol", "create", "reservation", "ReservationName=" + Namespace(), "Nodes=" + node,
          "StartTime=now", "Duration=60", "Users=user2001"});
    Defer([this] {
      Kubectl({"delete", "pods", "--all", "--wait=false"});
      Await("the reservation to go", [this] {
        return TryExec({"scontrol", "delete", "ReservationName=" + Namespace()}).status == 0;
      });
    });
    return Namespace();
  }
};

TEST_F(RequestTest, SunkAnnotationsReachSacctAndThePodRunsOnTheJobsNode) {
  ExpectIdentityAndPlace("sunk.coreweave.com/", Pod("pod").Sunk("timeout", "9"));
}

TEST_F(RequestTest, SlinkyAnnotationsReachSacctAndThePodRunsOnTheJobsNode) {
  ExpectIdentityAndPlace("slurmjob.slinky.slurm.net/", Pod("pod").Slinky("timelimit", "9"));
}

TEST_F(RequestTest, EveryOtherAnnotationReachesTheJob) {
  // 26.05 shows whom a job shares its nodes with in a field of its own.
  const bool split = SlurmRelease() >= "26.05";
  const std::string sharing = split ? "Exclusive" : "OverSubscribe";
  const std::string anyone = split ? "NO" : "OK";
  const std::string nobody = split ? "NODE" : "NO";
  std::vector<Case> cases = {
      {Pod("root-by-default"), "UserId", R"(root\(0\))"},
      {Pod("group-follows-user").Sunk("user-id", "2002"), "GroupId", R"(.*\(2002\))"},
      {Pod("default-account").Sunk("user-id", "2002"), "Account", "prod"},
      {Pod("empty-is-unset").Sunk("partition", ""), "Partition", "all"},
      {Pod("constraint").Sunk("constraint", "east|west"), "Features", R"(east\|west)"},
      {Pod("comment").Sunk("comment", "it's $(my) `run`"), "Comment", R"(.*it's \$\(my\) `run`.*)"},
      {Pod("directory").Sunk("current-working-dir", "/var"), "WorkDir", "/var"},
      {Pod("required").Sunk("required-nodes", "n2"), "ReqNodeList", "n2"},
      {Pod("excluded").Sunk("excluded-nodes", "n[1-2],n4"), "ExcNodeList", R"(n\[1-2,4\])"},
      {Pod("priority").Sunk("priority", "77"), "Priority", "77"},
      {Pod("slinky-priority").Slinky("priority", "78"), "Priority", "78"},
      {Pod("days").Sunk("timeout", "1-02:03"), "TimeLimit", "1-02:03:00"},
      {Pod("shares"), sharing, anyone},
      {Pod("ok").Sunk("exclusive", "ok"), sharing, anyone},
      {Pod("none").Sunk("exclusive", "none"), sharing, nobody},
      {Pod("user").Sunk("exclusive", "user"), sharing, "USER"},
      {Pod("mcs").Sunk("exclusive", "mcs"), sharing, "MCS"},
      {Pod("old-true").Sunk("exclusive", "true"), sharing, nobody},
      {Pod("slinky-true").Slinky("exclusive", "true"), sharing, nobody},
      {Pod("slinky-false").Slinky("exclusive", "false"), sharing, anyone},
      {Pod("gpu").Gpus(1).Annotate("berth.slurm/pool", "false"), sharing, anyone},
      {Pod("licenses").Slinky("licenses", "solver:2"), "Licenses", "solver:2"},
      {Pod("gres").Slinky("gres", "gpu:h100:2"), "TresPerNode", "gres.gpu:h100:2"},
      {Pod("more-cpus").Slinky("cpu-per-task", "3"), "MinCPUsNode", "3"},
      {Pod("fewer-cpus").Request("cpu", "4").Slinky("cpu-per-task", "2"), "MinCPUsNode", "4"},
      {Pod("more-memory").Slinky("mem-per-node", "1Gi"), "MinMemoryNode", "1G"},
      {Pod("less-memory").Slinky("mem-per-node", "1Mi"), "MinMemoryNode", "64M"},
      {Pod("nodes").Slinky("min-nodes", "2").Slinky("max-nodes", "3"), "NumNodes", "2-3"},
  };
  if (SlurmRelease() != "22.05") {
    cases.push_back({Pod("topo").Sunk("exclusive", "topo"), sharing, "TOPO"});
  }
  ExpectQueuedJobs(cases);
}

TEST_F(RequestTest, ResourcesAreCountedAsKubernetesCountsThem) {
  const auto container = [](const std::string& name, const std::string& more = "") {
    return R"({"name": ")" + name + R"(", "image": "busybox:stable", )" + more +
           R"("resources": {"limits": {"cpu": "3", "memory": "100Mi"}}})";
  };
  const std::string sidecar = container("sidecar", R"("restartPolicy": "Always", )");
  const std::string limits = R"({"limits": {"cpu": "2500m", "memory": "1Gi"}})";
  ExpectQueuedJobs({
      {Pod("millicores").Request("cpu", "1001m"), "MinCPUsNode", "2"},
      {Pod("fraction").Request("cpu", "0.1"), "MinCPUsNode", "1"},
      {Pod("binary").Request("memory", "1.5Gi"), "MinMemoryNode", "1536M|1.50G"},
      {Pod("decimal").Request("memory", "100M"), "MinMemoryNode", "96M"},
      {Pod("exponent").Request("memory", "129e6"), "MinMemoryNode", "124M"},
      {Pod("bytes").Request("memory", "67108865"), "MinMemoryNode", "65M"},
      {Pod("high-limit").Set("/spec/containers/0/resources/limits/cpu", "6"), "MinCPUsNode", "6"},
      {Pod("limits-only").Set("/spec/containers/0/resources", limits), "MinCPUsNode", "3"},
      {Pod("sum").Set("/spec/containers/1", container("second")), "MinMemoryNode", "164M"},
      {Pod("init").Set("/spec/initContainers/0", container("init")), "MinCPUsNode", "3"},
      {Pod("sidecar").Set("/spec/initContainers/0", sidecar), "MinCPUsNode", "4"},
      {Pod("gpus").Gpus(1).Annotate("berth.slurm/pool", "false"), "TresPerNode",
       "gres.gpu:" + NodeGpus()},
  });
}

TEST_F(RequestTest, AGpuClassBecomesSlurmsGpuType) {
  Create(Pod("pod").Gpus(2).Set("/spec/nodeSelector",
                                R"({"gpu.nvidia.com/class": "H100_NVLINK_80GB"})"));
  const Object pod = AwaitRunning("pod");
  EXPECT_THAT(NodeOf(pod), AnyOf("n3", "n4"));
  EXPECT_THAT(ShowJob(JobOf(pod))["TresPerNode"], MatchesRegex("gres.gpu:h100:" + NodeGpus()));
}

TEST_F(RequestTest, PreferSteersThePod) {
  Create({Pod("east").Sunk("prefer", "east"), Pod("west").Sunk("prefer", "west")});
  EXPECT_THAT(NodeOf(AwaitBound("east")), AnyOf("n1", "n2"));
  EXPECT_THAT(NodeOf(AwaitBound("west")), AnyOf("n3", "n4"));
}

TEST_F(RequestTest, JobNameReplacesThePodsName) {
  Create(Pod("pod").Slinky("job-name", "nightly/train"));
  EXPECT_EQ(ShowJob(JobOf(AwaitBound("pod")))["JobName"], "nightly/train");
}

TEST_F(RequestTest, AnOrdinaryUsersPriorityIsIgnoredAsItIsBySbatch) {
  Create(Pod("pod").Sunk("user-id", "2001").Sunk("priority", "77"));
  const std::string job = JobOf(AwaitBound("pod"));
  AwaitEvent("pod", "SlurmWarning", "ignores the priority");
  EXPECT_NE(ShowJob(job)["Priority"], "77");
}

TEST_F(RequestTest, TheOwningJobsAnnotationsCountAndThePodsOwnWin) {
  Apply(R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job", "annotations": {
              "slurmjob.slinky.slurm.net/partition": "hpc-prod",
              "slurmjob.slinky.slurm.net/account": "research"}},
            "spec": {"template": )" +
        Pod("pod").Slinky("account", "prod").TemplateJson() + "}}");
  Defer([this] { Kubectl({"delete", "job", "job", "--wait=false"}); });
  Await("the Job's pod", [this] { return !Pods().empty(); });
  const Record job = ShowJob(JobOf(AwaitBound(Pods().front()["/metadata/name"])));
  EXPECT_EQ(job["Partition"], "hpc-prod");
  EXPECT_EQ(job["Account"], "prod");
}

TEST_F(RequestTest, AnUnknownKeyIsAWarningThatSuggestsTheNearest) {
  Create(Pod("pod").Sunk("partiton", "hpc-prod"));
  EXPECT_EQ(ShowJob(JobOf(AwaitBound("pod")))["Partition"], "all");
  const Object warning = AwaitEvent("pod", "", "sunk.coreweave.com/partiton");
  EXPECT_EQ(warning["/type"], "Warning");
  EXPECT_THAT(warning["/message"], HasSubstr("sunk.coreweave.com/partition"));
}

}  // namespace
}  // namespace berth::e2e
