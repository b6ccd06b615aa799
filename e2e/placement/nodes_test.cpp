#include "e2e/placement/fixture.h"

namespace berth::e2e {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::IsEmpty;

class Gpus : public PlacementTest {};

TEST_F(Gpus, CountAndTypeReachSacctAndTwoPodsShareANode) {
  const auto h100 = [](const std::string& name) {
    return Pod(name)
        .Gpus(1)
        .Sunk("excluded-nodes", "n3")
        .Set("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution",
             R"({"nodeSelectorTerms": [{"matchExpressions": [
          {"key": "gpu.nvidia.com/class", "operator": "In", "values": ["H100_NVLINK_80GB"]}]}]})");
  };
  Create({h100("a"), h100("b"),
          Pod("pair").Gpus(2).Set("/spec/nodeSelector",
                                  R"({"gpu.nvidia.com/class": "A100_NVLINK_80GB"})")});
  EXPECT_EQ(NodeOf(AwaitRunning("a")), "n4");
  EXPECT_EQ(NodeOf(AwaitRunning("b")), "n4");
  EXPECT_THAT(NodeOf(AwaitRunning("pair")), AnyOf("n1", "n2"));
  EXPECT_EQ(JobOf(GetPod("a")), JobOf(GetPod("b")));
  for (const auto& [pod, gres] : {std::pair{"a", "gres/gpu:h100=2"}, {"pair", "gres/gpu:a100=2"}}) {
    EXPECT_THAT(AwaitSacct(JobOf(GetPod(pod)), "RUNNING")["AllocTRES"], HasSubstr(gres));
  }

  // The node is full in Slurm too, so the third waits in Slurm's queue, until a seat is free.
  Create(h100("c"));
  AwaitUnscheduled("c", "is pending");
  Delete("a");
  EXPECT_EQ(JobOf(AwaitRunning("c")), JobOf(GetPod("b")));
}

TEST_F(Gpus, NoNativeJobGetsAGpuBesideAPodUnderADevicePlugin) {
  EXPECT_EQ(Place(Pinned("gpu", "n1").Gpus(1).Sunk("exclusive", "ok")), "n1");
  AwaitEvent("gpu", "SlurmWarning", "holds all of its node's");
  const std::string native = Sbatch({"--nodelist=n1", "--gres=gpu:1"});
  AwaitJobState(Sbatch({"--nodelist=n1"}, "exec sleep 3600", 2002), "RUNNING");
  Await("it to wait for GPUs", [&] { return ShowJob(native)["Reason"] == "Resources"; });
  Delete("gpu");
  AwaitJobState(native, "RUNNING");
}

TEST_F(Gpus, UnderCountAPodNeverStartsBesideANativeJobThatHoldsGpus) {
  Restart("scheduler", "gpus: {assignment: count}");
  // Slurm would let them share: they have one user, and the node has a second GPU.
  const std::string native = Sbatch({"--nodelist=n1", "--gres=gpu:1"});
  AwaitJobState(native, "RUNNING");
  Create(Pinned("gpu", "n1").Gpus(1));
  AwaitUnscheduled("gpu", "had a native Slurm job that holds GPUs");
  EXPECT_EQ(Place(Pinned("cpu", "n1")), "n1");
  EXPECT_EQ(NodeOf(GetPod("gpu")), "");
  Exec({"scancel", native});
  EXPECT_EQ(NodeOf(AwaitRunning("gpu")), "n1");
}

TEST_F(Gpus, UnderCountAPodIsWarnedWhenANativeJobTakesGpusBesideIt) {
  Restart("scheduler", "gpus: {assignment: count}");
  EXPECT_EQ(Place(Pinned("gpu", "n1").Gpus(1)), "n1");
  EXPECT_EQ(GetPod("gpu").Annotation("berth.slurm/gpu-indexes"), "0");
  const std::string native = Sbatch({"--nodelist=n1", "--gres=gpu:1"});
  AwaitEvent("gpu", "SlurmGpuConflict", "Slurm job " + native + " has GPUs on n1 too");
  Await("the metric to show it", [] { return Metric("berth_gpu_pods_at_risk") == 1; });
  Exec({"scancel", native});
  Await("the metric to fall", [] { return Metric("berth_gpu_pods_at_risk") == 0; });
}

class NodeState : public PlacementTest {
 protected:
  static void SetState(const std::string& node, const std::string& state,
                       const std::string& reason) {
    Exec({"scontrol", "update", "NodeName=" + node, "State=" + state, "Reason=" + reason});
  }

  static bool Drained(const std::string& node) {
    return Contains(ShowNode(node)["State"], "DRAIN");
  }

  static Object Availability(const std::string& node) {
    return ApiGet("/api/v1/nodes/" + node).Condition("SlurmAvailable");
  }
};

TEST_F(NodeState, DrainedAndDownNodesAppearInTheMessageOfAPodThatTheyBlock) {
  SetState("n3", "DRAIN", "bad fan");
  SetState("n4", "DOWN", "being replaced");
  Create(Pod("p").Sunk("partition", "hpc-prod"));
  AwaitUnscheduled("p", "n3 is drained (bad fan), n4 is down (being replaced)");
  Exec({"scontrol", "update", "NodeName=n3", "State=RESUME"});
  EXPECT_EQ(NodeOf(AwaitRunning("p")), "n3");
}

TEST_F(NodeState, ACordonIsNotSyncedByDefault) {
  Cordon("n1");
  Create(Pinned("p", "n1"));
  AwaitUnscheduled("p", "were unschedulable");
  Consistently("n1 to stay undrained", [] { return !Drained("n1"); }, std::chrono::seconds(3));
}

TEST_F(NodeState, ACordonDrainsAndAnUncordonResumesOnlyBerthsOwnDrains) {
  SetState("n2", "DRAIN", "k8s: drained by another tool");
  Restart("scheduler", "nodes: {syncCordon: true}");
  Cordon("n2");
  Cordon("n1");
  Await("n1 to be drained", [] { return Drained("n1"); });
  // Berth keeps no state, so it must know its own drain by the reason.
  Stop("scheduler");
  Exec({"kubectl", "uncordon", "n2", "n1"});
  Start("scheduler");
  Await("n1 to be resumed", [] { return !Drained("n1"); });
  EXPECT_EQ(Place(Pinned("p", "n1")), "n1");
  EXPECT_EQ(Exec({"sinfo", "--noheader", "--nodes=n2", "--format=%T %E"}),
            "drained k8s: drained by another tool");
}

TEST_F(NodeState, SlurmsStateShowsAsANodeCondition) {
  EXPECT_FALSE(Availability("n1").Exists());
  Defer([] {
    for (const char* node : {"n1", "n2", "n3", "n4"}) {
      Exec({"kubectl", "patch", "node", node, "--subresource=status", "--patch",
            R"({"status": {"conditions": [{"type": "SlurmAvailable", "$patch": "delete"}]}})"});
    }
  });
  Restart("scheduler", "nodes: {publishCondition: true}");
  Await("n1 to be available", [] { return Availability("n1")["/status"] == "True"; });
  SetState("n1", "DRAIN", "bad fan");
  Await("n1 to be unavailable", [] { return Availability("n1")["/status"] == "False"; });
  EXPECT_THAT(Availability("n1")["/message"], HasSubstr("bad fan"));
  EXPECT_EQ(ApiGet("/api/v1/nodes/n1").Condition("Ready")["/status"], "True");
  Exec({"scontrol", "update", "NodeName=n1", "State=RESUME"});
  Await("n1 to be available again", [] { return Availability("n1")["/status"] == "True"; });
  Exec({"scontrol", "create", "reservation", "ReservationName=today", "StartTime=now",
        "Duration=60", "Nodes=n1", "Users=root", "Flags=maint"});
  Defer([] { Exec({"scontrol", "delete", "ReservationName=today"}); });
  Await("n1 to be in maintenance", [] { return Availability("n1")["/reason"] == "Maintenance"; });
}

TEST_F(NodeState, TheAllowlistLimitsBerthToItsPartitions) {
  Restart("scheduler", "partitionAllowlist: [hpc-prod]");
  Create({Pod("outside").Sunk("partition", "sandboxes"), Pod("by-default")});
  EXPECT_THAT(Place(Pod("inside").Sunk("partition", "hpc-prod")), AnyOf("n3", "n4"));
  for (const char* pod : {"outside", "by-default"}) {
    AwaitUnscheduled(pod, "partitionAllowlist");
    EXPECT_THAT(Placeholders(pod), IsEmpty());
  }
}

}  // namespace
}  // namespace berth::e2e
