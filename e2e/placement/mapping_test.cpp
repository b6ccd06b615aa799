// Slurm nodes here have real slurmd daemons, on the control host. The "slurmd pods" only sleep, but
// have the names and labels that each deployment gives them.

#include "e2e/placement/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

class Mapping : public PlacementTest {
 protected:
  // Puts the nodes in the partition `spare`. Only those in `running` get a slurmd.
  void AddSlurmNodes(const Words& running, const Words& declared = {}) {
    Defer([running] {
      for (const std::string& node : running) Dev({"kill", "spare-slurmd-" + node});
    });
    Words lines;
    std::string all;
    for (const std::string& node : Concat(running, declared)) {
      lines.push_back("NodeName=" + node + " NodeAddr=control CPUs=8 RealMemory=8192 Port=" +
                      std::to_string(6901 + lines.size()));
      all += (all.empty() ? "" : ",") + node;
    }
    ExtendSlurm(Concat(lines, {"PartitionName=spare Nodes=" + all}));
    for (const std::string& node : running) Dev({"start", "spare-slurmd-" + node});
  }

  static Pod OnSpare(const std::string& name) { return Pod(name).Sunk("partition", "spare"); }

  static Pod Slurmd(const std::string& name, const std::string& node) {
    return Foreign(name, node).Request("cpu", "100m").Set("/spec/containers/0/name", "\"slurmd\"");
  }

  void ExpectRuns(const std::string& name, const std::string& slurm_node, const std::string& node) {
    const Object pod = AwaitRunning(name);
    EXPECT_EQ(ShowJob(JobOf(pod))["NodeList"], slurm_node);
    EXPECT_EQ(NodeOf(pod), node);
  }
};

TEST_F(Mapping, SlurmdOnTheHostMapsByTheNodesNameUpToItsFirstDot) {
  RemoveMachineLater("n6", "rack7.example.com");
  AddSlurmNodes({"rack7"});
  Create({OnSpare("short"), Pod("equal").Sunk("required-nodes", "n2")});
  ExpectRuns("equal", "n2", "n2");
  AwaitUnscheduled("short", "0/1 nodes are available: 1 node(s) had no Kubernetes Node");
  Dev({"start", "n6", "rack7.example.com"});
  ExpectRuns("short", "rack7", "rack7.example.com");
}

TEST_F(Mapping, SlurmBridgeMapsByLabelAndAnAmbiguityNeedsTheOverride) {
  AddSlurmNodes({"gpu-001"});
  LabelNodes({"n2", "n3"}, "slinky.slurm.net/slurm-nodename", "gpu-001");
  TaintNodes({"n2", "n3"}, "slinky.slurm.net/managed-node=slurm-bridge-scheduler:NoExecute");
  const auto tolerant = [](const std::string& name) {
    return OnSpare(name).Set("/spec/tolerations",
                             R"([{"key": "slinky.slurm.net/managed-node", "operator": "Exists"}])");
  };
  Create(tolerant("first"));
  AwaitUnscheduled("first", "Slurm node gpu-001 matches Nodes n2 and n3");
  Exec({"kubectl", "label", "node", "n2", "slinky.slurm.net/slurm-nodename-"});
  ExpectRuns("first", "gpu-001", "n3");

  Restart("scheduler", "nodes: {mapping: {gpu-001: n4}}");
  Create(tolerant("second"));
  ExpectRuns("second", "gpu-001", "n4");
}

TEST_F(Mapping, SunkMapsByItsNodeLabelOrByThePodsName) {
  AddSlurmNodes({"h100-204-137", "h100-204-138"});
  LabelNodes({"n3"}, "sunk.coreweave.com/pod", "h100-204-137");
  LabelNodes({"n3", "n4"}, "sunk.coreweave.com/nodeset", "h100");
  // The first slurmd pod is out of sight, as for a Berth that watches other namespaces.
  Create({Slurmd("h100-204-138", "n4"), OnSpare("a").Sunk("required-nodes", "h100-204-137"),
          OnSpare("b").Sunk("required-nodes", "h100-204-138")});
  ExpectRuns("a", "h100-204-137", "n3");
  ExpectRuns("b", "h100-204-138", "n4");
}

TEST_F(Mapping, TheSlinkyOperatorMapsByTheComment) {
  AddSlurmNodes({"slinky-0", "slinky-1"});
  Exec({"scontrol", "update", "NodeName=slinky-0",
        R"(Comment={"namespace":")" + Namespace() + R"(","podName":"slurm-worker-slinky-0"})"});
  // From 1.0 it names the Node too, so Berth need not see the pod.
  Exec({"scontrol", "update", "NodeName=slinky-1",
        R"(Comment={"namespace":"slurm","podName":"slurm-worker-slinky-1","node":"n4"})"});
  Create({Slurmd("slurm-worker-slinky-0", "n2").Set("/spec/hostname", "\"slinky-0\""),
          OnSpare("a").Sunk("required-nodes", "slinky-0"),
          OnSpare("b").Sunk("required-nodes", "slinky-1")});
  ExpectRuns("a", "slinky-0", "n2");
  ExpectRuns("b", "slinky-1", "n4");
}

TEST_F(Mapping, SlurmOnK8sPodsMayShareANodeAndMove) {
  AddSlurmNodes({"slurmd-2", "slurmd-3"}, {"slurmd-0", "slurmd-1"});
  Create({Slurmd("slurmd-2", "n2"), Slurmd("slurmd-3", "n2"),
          OnSpare("a").Request("cpu", "5").Sunk("required-nodes", "slurmd-2")});
  ExpectRuns("a", "slurmd-2", "n2");
  // Slurm has a whole node free, but its kubelet is the same one.
  Create(OnSpare("b").Request("cpu", "5").Sunk("excluded-nodes", "slurmd-2"));
  EXPECT_THAT(AwaitUnscheduled("b", "1 Insufficient cpu"),
              HasSubstr("2 node(s) had no Kubernetes Node"));
  Kubectl({"delete", "pod", "slurmd-3"});
  Create(Slurmd("slurmd-3", "n4"));
  ExpectRuns("b", "slurmd-3", "n4");
}

TEST_F(Mapping, ANodeSetThatScalesUpAndDownIsFollowed) {
  RemoveMachineLater("n7", "worker-7");
  ExtendSlurm({"MaxNodeCount=16", "TreeWidth=65533", "PartitionName=spare Nodes=ALL"});
  const auto beyond_the_first_four = [](const std::string& name) {
    return OnSpare(name).Sunk("excluded-nodes", "n[1-4]");
  };
  Create(beyond_the_first_four("up"));
  AwaitUnscheduled("up", "0/4 nodes are available");
  Dev({"start", "n7", "worker-7"});
  Dev({"start", "slurmd-n7", "-Z", "--conf", "CPUs=8 RealMemory=8192"});
  ExpectRuns("up", "n7", "worker-7");

  Kubectl({"delete", "pod", "up"});
  Await("the placeholder to end", [] { return Queue().empty(); });
  Dev({"kill", "slurmd-n7"});
  Exec({"scontrol", "delete", "NodeName=n7"});
  Create(beyond_the_first_four("down"));
  AwaitUnscheduled("down", "0/4 nodes are available");
}

class MappingByInstance : public Mapping {};

TEST_F(MappingByInstance, SoperatorMapsByInstanceId) {
  AddSlurmNodes({"worker-0"});
  Create(OnSpare("p"));
  AwaitUnscheduled("p", "had no Kubernetes Node");
  Exec({"scontrol", "update", "NodeName=worker-0", "InstanceId=n3"});
  ExpectRuns("p", "worker-0", "n3");
}

class Cloud : public PlacementTest {};

TEST_F(Cloud, APodOutlivesAFailedBootAndRunsOnTheNodeThatComesUnderAnotherName) {
  const std::string broken = SharedFolder() + "/cloud-is-broken";
  const std::string slow = SharedFolder() + "/cloud-is-slow";
  Defer([=] { Exec({"rm", "-f", broken, slow}); });
  WriteFile(broken, "");
  WriteFile(slow, "");
  ReconfigureSlurm({"ResumeTimeout=5"});
  Create(Pod("p").Sunk("partition", "cloud"));
  const std::string uid = GetPod("p")["/metadata/uid"];
  AwaitEvent("p", "FailedScheduling", "NODE_FAIL");
  AwaitUnscheduled("p", "n5 is down (ResumeTimeout reached)");

  ReconfigureSlurm({"ResumeTimeout=300"});
  Exec({"rm", broken});
  Exec({"scontrol", "update", "NodeName=n5", "State=RESUME"});
  AwaitUnscheduled("p", "Slurm is booting the node");
  const std::string job = AwaitPlaceholder("p")["JobID"];

  // As in a real cloud, the Node is not usable until the cloud's controller has seen to it.
  const std::string uninitialized = "node.cloudprovider.kubernetes.io/uninitialized";
  Apply("apiVersion: v1\nkind: Node\nmetadata: {name: vm-1}\nspec: {taints: [{key: " +
        uninitialized + ", effect: NoSchedule}]}");
  Exec({"rm", slow});
  AwaitUnscheduled("p", "Node vm-1 still has the taint " + uninitialized);
  Exec({"kubectl", "taint", "node", "vm-1", uninitialized + "-"});
  const Object pod = AwaitRunning("p");
  EXPECT_EQ(NodeOf(pod), "vm-1");
  EXPECT_EQ(JobOf(pod), job);
  EXPECT_EQ(pod["/metadata/uid"], uid);
  EXPECT_EQ(ShowJob(job)["NodeList"], "n5");
}

}  // namespace
}  // namespace berth::e2e
