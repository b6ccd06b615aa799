#include <algorithm>
#include <set>

#include "e2e/placement/fixture.h"

namespace berth::e2e {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::IsEmpty;

class Filters : public PlacementTest {
 protected:
  static Pod WithRule(Pod pod, const std::string& kind, const std::string& app,
                      const std::string& topology) {
    return pod.Set("/spec/affinity/" + kind + "/requiredDuringSchedulingIgnoredDuringExecution",
                   R"([{"labelSelector": {"matchLabels": {"app": ")" + app +
                       R"("}}, "topologyKey": ")" + topology + R"("}])");
  }

  std::size_t Running(const std::string& selector) const {
    const std::vector<Object> pods = Pods(selector);
    return std::count_if(pods.begin(), pods.end(),
                         [](const Object& pod) { return pod["/status/phase"] == "Running"; });
  }

  // Jobs that Slurm has ever had for this test's pods, once it has reported `last`.
  std::size_t JobsSubmitted(const std::string& last) const {
    AwaitSacct(last, "RUNNING");
    return AccountedPlaceholders().size();
  }
};

// The local cluster's n1 and n2 share one value of this label, and n3 and n4 another.
const std::string kPair = "gpu.nvidia.com/class";

TEST_F(Filters, ASelectorWaitsForAMatchingNodeAndAffinityChoosesOne) {
  Create(Pod("selective").Set("/spec/nodeSelector", R"({"disk": "ssd"})"));
  AwaitEvent("selective", "FailedScheduling",
             "0/4 nodes are available: 4 node(s) didn't match Pod's node affinity/selector");
  EXPECT_THAT(Placeholders("selective"), IsEmpty());
  LabelNodes({"n3"}, "disk", "ssd");
  EXPECT_EQ(NodeOf(AwaitRunning("selective")), "n3");

  EXPECT_EQ(Place(Pod("affine").Set(
                "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution",
                R"({"nodeSelectorTerms": [{"matchExpressions": [
                  {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["n1", "n2"]},
                  {"key": "disk", "operator": "DoesNotExist"}]}]})")),
            "n4");
}

TEST_F(Filters, TaintsAndCordonsKeepPodsOff) {
  TaintNodes({"n1", "n2"}, "dedicated=batch:NoSchedule");
  TaintNodes({"n3"}, "sunk.coreweave.com/lock=true:NoExecute");
  Cordon("n4");
  Create(Pod("plain"));
  const std::string message = AwaitUnscheduled("plain", "1 node(s) were unschedulable");
  EXPECT_THAT(message, HasSubstr("2 node(s) had untolerated taint {dedicated: batch}"));
  EXPECT_THAT(message, HasSubstr("add a toleration with key sunk.coreweave.com/lock"));

  EXPECT_EQ(Place(Pod("tolerant")
                      .Set("/spec/tolerations",
                           R"([{"key": "sunk.coreweave.com/lock", "operator": "Exists"}])")),
            "n3");
  Exec({"kubectl", "uncordon", "n4"});
  EXPECT_EQ(NodeOf(AwaitRunning("plain")), "n4");
}

TEST_F(Filters, ANodeThatIsNotReadyIsAvoidedUntilItIs) {
  // The node controller would write the same, after 50 s.
  Kill("kubelet-n1");
  Exec({"kubectl", "patch", "node", "n1", "--subresource=status", "--patch",
        R"({"status": {"conditions": [{"type": "Ready", "status": "False"}]}})"});
  Create(Pod("p").Sunk("required-nodes", "n1"));
  AwaitUnscheduled("p", "0/1 nodes are available: 1 node(s) were not ready");
  Start("kubelet-n1");
  EXPECT_EQ(NodeOf(AwaitRunning("p")), "n1");
}

TEST_F(Filters, OtherSchedulersPodsTakeRoomEvenWhileTheyTerminate) {
  const std::string flag = TempFile();
  Place(Foreign("daemon", "n1")
            .Request("cpu", "7500m")
            .Grace(300)
            .MountSharedFolder()
            .Script("until [ -s " + flag + " ]; do sleep 0.2; done"));
  Delete("daemon");
  Create(Pinned("p", "n1"));
  AwaitUnscheduled("p", "1 Insufficient cpu");
  EXPECT_NE(Place(Pod("elsewhere")), "n1");
  EXPECT_EQ(NodeOf(GetPod("p")), "");
  WriteFile(flag, "stop");
  EXPECT_EQ(NodeOf(AwaitRunning("p")), "n1");
}

TEST_F(Filters, ExtendedResourcesAndMemoryAreCounted) {
  const auto advertise = [](const std::string& amount) {
    const std::string resources = R"({"example.com/fpga": )" + amount + "}";
    Exec({"kubectl", "patch", "node", "n4", "--subresource=status", "--type=merge", "--patch",
          R"({"status": {"capacity": )" + resources + R"(, "allocatable": )" + resources + "}}"});
  };
  Defer([=] { advertise("null"); });
  advertise("\"1\"");
  const auto fpga = [](const std::string& name) {
    return Pod(name).Set("/spec/containers/0/resources/limits/example.com~1fpga", "1");
  };
  EXPECT_EQ(Place(fpga("first")), "n4");
  Create({fpga("second"), Pod("huge").Request("memory", "900Ti")});
  AwaitUnscheduled("second", "4 Insufficient example.com/fpga");
  AwaitUnscheduled("huge", "4 Insufficient memory");
  Delete("first");
  EXPECT_EQ(NodeOf(AwaitRunning("second")), "n4");
}

TEST_F(Filters, AKubeletTakesNoMorePodsThanItsLimit) {
  Restart("kubelet-n2", "", {"--max-pods=1"});
  Await("n2 to report its limit",
        [] { return ApiGet("/api/v1/nodes/n2")["/status/allocatable/pods"] == "1"; });
  EXPECT_EQ(Place(Pinned("first", "n2")), "n2");
  Create(Pinned("second", "n2"));
  AwaitUnscheduled("second", "1 Too many pods");
}

TEST_F(Filters, PodsWithOneHostPortGetANodeEach) {
  std::vector<Pod> pods;
  for (int i = 0; i < 3; ++i) {
    // On the host's network, because the local cluster has no plugin that maps ports.
    pods.push_back(Pod("p" + std::to_string(i))
                       .Label("app", "web")
                       .Sunk("partition", "sandboxes")
                       .Set("/spec/hostNetwork", "true")
                       .Set("/spec/containers/0/ports", R"([{"containerPort": 8000}])"));
  }
  Create(pods);
  Await("two pods to run", [&] { return Running("app=web") == 2; });
  std::set<std::string> nodes;
  for (const Object& pod : Pods()) {
    nodes.insert(NodeOf(pod));
    if (NodeOf(pod).empty())
      AwaitUnscheduled(pod["/metadata/name"], "2 node(s) didn't have free ports");
  }
  EXPECT_THAT(nodes, testing::ElementsAre("", "n1", "n2"));
}

TEST_F(Filters, ABurstBeyondTheKubeletsRoomNeitherOverfillsNorStampedesANode) {
  std::vector<Pod> pods;
  for (const char* node : {"n1", "n2", "n3", "n4"}) {
    pods.push_back(Foreign(std::string("daemon-") + node, node).Request("cpu", "6"));
  }
  // The kubelets have room for 8 of these, and Slurm for 32.
  for (int i = 0; i < 20; ++i) pods.push_back(Pod("p" + std::to_string(i)).Label("app", "burst"));
  // So that Berth meets them all at once.
  Stop("scheduler");
  Create(pods);
  Start("scheduler");

  Await("8 pods to run", [&] { return Running("app=burst") == 8; });
  std::string last_job = "0";
  Words bound;
  for (const Object& pod : Pods("app=burst")) {
    if (NodeOf(pod).empty()) {
      AwaitUnscheduled(pod["/metadata/name"], "0/4 nodes are available: 4 Insufficient cpu");
      continue;
    }
    bound.push_back(pod["/metadata/name"]);
    if (std::stoi(JobOf(pod)) > std::stoi(last_job)) last_job = JobOf(pod);
  }
  ASSERT_EQ(bound.size(), 8);
  EXPECT_EQ(JobsSubmitted(last_job), 8) << "Slurm granted nodes that had to be given back";

  Kubectl(Concat({"delete", "pod"}, bound));
  Await("8 more to run", [&] { return Running("app=burst") == 8; });
}

TEST_F(Filters, AQueuedJobsExclusionsFollowTheNodes) {
  const std::string on_n1 = Sbatch({"--nodelist=n1", "--exclusive"});
  const std::string on_n2 = Sbatch({"--nodelist=n2", "--exclusive"});
  for (const std::string& job : {on_n1, on_n2}) AwaitJobState(job, "RUNNING");
  Create(Pod("p").Sunk("partition", "sandboxes"));
  const std::string job = AwaitPlaceholder("p")["JobID"];
  const auto await_exclusions = [&](const std::string& nodes) {
    Await("the job to exclude " + nodes, [&] { return ShowJob(job)["ExcNodeList"] == nodes; });
  };
  Cordon("n2");
  await_exclusions("n2");
  Exec({"kubectl", "uncordon", "n2"});
  Await("the job to exclude nothing", [&] { return !Contains(ShowJob(job)["ExcNodeList"], "n2"); });
  Cordon("n1");
  await_exclusions("n1");
  Exec({"scancel", on_n1, on_n2});
  const Object pod = AwaitRunning("p");
  EXPECT_EQ(NodeOf(pod), "n2");
  EXPECT_EQ(JobOf(pod), job);
}

TEST_F(Filters, ANodeThatNoLongerFitsIsGivenBack) {
  const std::string blocker = Sbatch({"--partition=sandboxes", "--nodes=2", "--exclusive"});
  AwaitJobState(blocker, "RUNNING");
  Create(Pod("p").Sunk("partition", "sandboxes"));
  const std::string first = AwaitPlaceholder("p")["JobID"];
  // Slurm starts the job, and its node fills up, while Berth cannot steer it.
  Stop("scheduler");
  Exec({"scancel", blocker});
  const std::string granted = AwaitJobState(first, "RUNNING")["NodeList"];
  Place(Foreign("daemon", granted).Request("cpu", "8"));
  Start("scheduler");
  const Object pod = AwaitRunning("p");
  EXPECT_NE(NodeOf(pod), granted);
  EXPECT_NE(JobOf(pod), first);
  EXPECT_NE(ShowJob(first)["JobState"], "RUNNING");
}

TEST_F(Filters, PodAffinityWaitsForItsPartnerAndAntiAffinityWorksBothWays) {
  Create(WithRule(Pod("near"), "podAffinity", "db", kHost));
  AwaitUnscheduled("near", "4 node(s) didn't match pod affinity rules");
  Create(Foreign("db", "n4").Label("app", "db"));
  EXPECT_EQ(NodeOf(AwaitRunning("near")), "n4");

  Create(WithRule(Pod("far").Sunk("partition", "hpc-prod"), "podAntiAffinity", "db", kPair));
  AwaitUnscheduled("far", "2 node(s) didn't match pod anti-affinity rules");

  Place(WithRule(Foreign("loner", "n1"), "podAntiAffinity", "noisy", kPair));
  EXPECT_THAT(Place(Pod("noisy").Label("app", "noisy")), AnyOf("n3", "n4"));
}

TEST_F(Filters, SpreadIsKeptInABurst) {
  std::vector<Pod> pods;
  for (int i = 0; i < 4; ++i) {
    pods.push_back(Pod("p" + std::to_string(i))
                       .Label("app", "web")
                       .Set("/spec/topologySpreadConstraints", R"([{"maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}}}])"));
  }
  Create(pods);
  Await("all to run", [&] { return Running("app=web") == 4; });
  std::set<std::string> nodes;
  for (const Object& pod : Pods()) nodes.insert(NodeOf(pod));
  EXPECT_EQ(nodes.size(), 4);
}

TEST_F(Filters, APodWaitsForItsResourceClaim) {
  Create(Pod("p").Set("/spec/resourceClaims", R"([{"name": "gpu", "resourceClaimName": "gpu"}])"));
  AwaitUnscheduled("p", "ResourceClaim \"gpu\" not found");
  EXPECT_THAT(Placeholders("p"), IsEmpty());
}

class Volumes : public PlacementTest {
 protected:
  void SetUp() override {
    PlacementTest::SetUp();
    Defer([this] {
      Exec({"kubectl", "delete", "--wait=false", "pv,storageclass", "-l", "test=" + Namespace()});
    });
  }

  std::string Metadata(const std::string& suffix) const {
    return "metadata: {name: " + Namespace() + suffix + ", labels: {test: " + Namespace() + "}}\n";
  }

  void MakeClass(const std::string& fields) const {
    Apply("apiVersion: storage.k8s.io/v1\nkind: StorageClass\n" + Metadata("") + fields);
  }

  void MakeVolume(const std::string& node, const std::string& claim_ref = "null") const {
    Apply("apiVersion: v1\nkind: PersistentVolume\n" + Metadata("-" + node) +
          "spec:\n  storageClassName: " + Namespace() + "\n  claimRef: " + claim_ref + R"(
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /run/volume, type: DirectoryOrCreate}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
    {key: kubernetes.io/hostname, operator: In, values: [)" +
          node + "]}]}]}}");
  }

  void MakeClaim(const std::string& name) const {
    Apply("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: " + name +
          "}\nspec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, " +
          "storageClassName: " + Namespace() + "}");
  }

  Object GetClaim(const std::string& name) const {
    return ApiGet("/api/v1/namespaces/" + Namespace() + "/persistentvolumeclaims/" + name);
  }

  // The pod and its claim have the same name.
  static Pod Consumer(const std::string& name) {
    return Pod(name)
        .Set("/spec/volumes",
             R"([{"name": "v", "persistentVolumeClaim": {"claimName": ")" + name + "\"}}]")
        .Set("/spec/containers/0/volumeMounts", R"([{"name": "v", "mountPath": "/data"}])");
  }
};

TEST_F(Volumes, APodWaitsForItsClaimAndGoesToItsBoundVolume) {
  Create(Consumer("data"));
  AwaitUnscheduled("data", "persistentvolumeclaim \"data\" not found");
  MakeClass("provisioner: kubernetes.io/no-provisioner");
  MakeVolume("n3", "{namespace: " + Namespace() + ", name: data}");
  MakeClaim("data");
  EXPECT_EQ(NodeOf(AwaitRunning("data")), "n3");
}

TEST_F(Volumes, StaticVolumesThatWaitForAConsumerGoToOneClaimEach) {
  MakeClass("provisioner: kubernetes.io/no-provisioner\nvolumeBindingMode: WaitForFirstConsumer");
  MakeVolume("n2");
  MakeVolume("n4");
  for (const char* claim : {"a", "b", "c"}) MakeClaim(claim);
  Create({Consumer("a"), Consumer("b")});
  for (const char* name : {"a", "b"}) {
    const std::string node = NodeOf(AwaitRunning(name));
    EXPECT_EQ(GetClaim(name)["/spec/volumeName"], Namespace() + "-" + node);
  }
  Create(Consumer("c"));
  AwaitUnscheduled("c", "4 node(s) didn't find available persistent volumes to bind");
}

TEST_F(Volumes, AProvisionerIsToldTheNodeAndThePodWaitsForIt) {
  MakeClass(R"(provisioner: example.com/disks
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: kubernetes.io/hostname, values: [n3]}]}])");
  MakeClaim("data");
  Create(Consumer("data"));
  // The test is the provisioner.
  Await("the claim to name its node",
        [&] { return GetClaim("data").Annotation("volume.kubernetes.io/selected-node") == "n3"; });
  AwaitUnscheduled("data", "persistentvolumeclaim \"data\" is not bound yet");
  const std::string job = AwaitPlaceholder("data")["JobID"];
  MakeVolume("n3", "{namespace: " + Namespace() + ", name: data, uid: \"" +
                       GetClaim("data")["/metadata/uid"] + "\"}");
  const Object pod = AwaitRunning("data");
  EXPECT_EQ(NodeOf(pod), "n3");
  EXPECT_EQ(JobOf(pod), job);
}

TEST_F(Volumes, AnotherNodeIsChosenAfterACordonOrAProvisionersRefusal) {
  MakeClass("provisioner: example.com/disks\nvolumeBindingMode: WaitForFirstConsumer");
  MakeClaim("data");
  Create(Consumer("data"));
  const auto selected = [&] {
    return GetClaim("data").Annotation("volume.kubernetes.io/selected-node");
  };
  Await("the claim to name a node", [&] { return !selected().empty(); });
  const std::string first = selected();
  Cordon(first);
  Await("the claim to name another", [&] { return !selected().empty() && selected() != first; });

  const std::string second = selected();
  Kubectl({"annotate", "pvc", "data", "volume.kubernetes.io/selected-node-"});
  Await("the claim to name a third", [&] { return !selected().empty(); });
  EXPECT_THAT(selected(), testing::Not(testing::AnyOf(first, second)));
}

}  // namespace
}  // namespace berth::e2e
