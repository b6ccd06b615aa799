#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "scheduler/placement/test_cluster.h"

namespace berth::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Fit::Verdict;

class Mapping : public TestCluster {
 protected:
  // The Node, or why there is none.
  std::string Map(const SlurmNode& node) {
    placement.SetSlurmNodes({node});
    const Result<std::string> found = placement.NodeOf(node.name);
    return found ? *found : found.error();
  }

  void Label(const std::string& name, const std::string& key, const std::string& value) {
    Node node = MakeNode(name);
    node.labels[key] = value;
    placement.SetNode(node);
  }
};

TEST_F(Mapping, EachKindOfEvidenceFindsTheNode) {
  Node cloud = MakeNode("ip-10-1.ec2.internal");
  cloud.addresses = {"10.0.0.1", "alias"};
  cloud.provider_id = "aws:///us-east-1a/i-0abc";
  placement.SetNode(cloud);
  Label("n2", "slinky.slurm.net/slurm-nodename", "bridged");
  Label("n3", "sunk.coreweave.com/pod", "h100-001");
  Pod slurmd = MakePod("slurm-worker-0");
  slurmd.hostname = "worker-0";
  Bind(slurmd, "n4");

  const std::pair<SlurmNode, std::string> cases[] = {
      {{.name = "n1"}, "n1"},
      {{.name = "N1"}, "n1"},
      {{.name = "ip-10-1"}, cloud.name},
      {{.name = "bridged"}, "n2"},
      {{.name = "h100-001"}, "n3"},
      {{.name = "slurm-worker-0"}, "n4"},
      {{.name = "worker-0"}, "n4"},
      {{.name = "s", .comment = R"({"namespace":"default","podName":"slurm-worker-0"})"}, "n4"},
      {{.name = "s", .comment = R"({"namespace":"x","podName":"slurm-worker-0","node":"n2"})"},
       "n2"},
      {{.name = "n1", .comment = R"({"node":7})"}, "n1"},
      {{.name = "n1", .instance_id = "n2"}, "n2"},
      {{.name = "s", .instance_id = "i-0abc"}, cloud.name},
      {{.name = "s", .hostname = "n2.example.com"}, "n2"},
      {{.name = "s", .hostname = "alias"}, cloud.name},
      {{.name = "s", .address = "10.0.0.1"}, cloud.name},
      {{.name = "n1", .hostname = "n2"}, "n1"},
      {{.name = "n1", .hostname = "n2", .cloud = true}, "n2"},
  };
  for (const auto& [node, expected] : cases) EXPECT_EQ(Map(node), expected) << node.name;
  EXPECT_THAT(Map({.name = "s", .address = "10.0.0.2"}), HasSubstr("no Node matches"));
}

TEST_F(Mapping, NoCommentStopsANodeFromMappingByName) {
  EXPECT_TRUE(rc::check([&](const std::string& text) {
    RC_ASSERT(Map({.name = "n1", .comment = "{" + text}) == "n1");
    RC_ASSERT(Map({.name = "n1", .comment = R"({"podName":")" + text + "\"}"}) == "n1");
  }));
  EXPECT_EQ(Map({.name = "n1", .comment = R"({"a":)" + std::string(200'000, '[')}), "n1");
}

TEST_F(Mapping, TheOverrideWinsEvenWhenItsNodeIsMissing) {
  config.nodes.mapping = {{"n1", "n2"}, {"n2", "gone"}};
  EXPECT_EQ(Map({.name = "n1"}), "n2");
  EXPECT_THAT(Map({.name = "n2"}), HasSubstr("Node gone, which does not exist"));
}

TEST_F(Mapping, AnAmbiguityIsReportedAndNotPassedToWeakerEvidence) {
  Label("n2", "slinky.slurm.net/slurm-nodename", "n1");
  Label("n3", "slinky.slurm.net/slurm-nodename", "n1");
  EXPECT_THAT(Map(slurm[0]), HasSubstr("matches Nodes n2 and n3 by the label"));
  EXPECT_THAT(Evaluate(MakePod("p")).summary, HasSubstr("matches Nodes n2 and n3"));
  EXPECT_EQ(placement.Check(MakePod("p"), request, "n1").verdict, kNo);
}

TEST_F(Mapping, ASlurmdPodIsFollowedAndToldFromItsNamesakes) {
  const SlurmNode node{.name = "slurmd-0", .address = "10.1.0.5"};
  EXPECT_THAT(Map(node), HasSubstr("no Node matches"));
  Pod slurmd = MakePod("slurmd-0");
  Bind(slurmd, "n1");
  EXPECT_EQ(Map(node), "n1");
  placement.RemovePod(slurmd.uid);
  slurmd.uid = {"moved"};
  Bind(slurmd, "n2");
  EXPECT_EQ(Map(node), "n2");

  Pod namesake = MakePod("slurmd-0");
  namesake.ns = "other";
  Bind(namesake, "n3");
  EXPECT_THAT(Map(node), HasSubstr("matches Nodes n2 and n3"));
  slurmd.ip = node.address;
  Bind(slurmd, "n2");
  EXPECT_EQ(Map(node), "n2");
  Bind(MakePod("n1"), "n4");
  EXPECT_EQ(Map({.name = "n1"}), "n1");
}

TEST_F(Mapping, TwoSlurmNodesShareTheRoomOfOneNode) {
  slurm[1].instance_id = "n1";
  placement.SetSlurmNodes(slurm);
  placement.Expect(Ptr(MakePod("big", 8)), request, {"n2"});
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, ElementsAre("n2"));
  placement.Settle({"big"});
  placement.Occupy(Ptr(MakePod("big", 8)), nullptr, "n1", "n1");
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, ElementsAre("n2"));
}

TEST_F(Mapping, ACloudNodeIsEligibleAsleepAndAwaitedWhileItBoots) {
  const Pod pod = MakePod("p");
  const auto check = [&] { return placement.Check(pod, request, "c1"); };
  SlurmNode cloud{.name = "c1", .hostname = "n1", .partitions = {"all"}, .cloud = true};
  cloud.asleep = true;
  placement.SetSlurmNodes({cloud});
  EXPECT_THAT(Evaluate(pod).excluded, IsEmpty());
  EXPECT_EQ(check().verdict, kWait);

  cloud.asleep = false;
  cloud.hostname = "fresh";
  placement.SetSlurmNodes({cloud});
  EXPECT_EQ(check().verdict, kWait);
  Node node = MakeNode("fresh");
  node.taints = {{"node.kubernetes.io/not-ready", "", "NoSchedule"}};
  placement.SetNode(node);
  EXPECT_EQ(check().verdict, kWait);
  node.taints = {{"dedicated", "", "NoSchedule"}};
  placement.SetNode(node);
  EXPECT_EQ(check().verdict, kNo);
  placement.SetNode(MakeNode("fresh"));
  EXPECT_EQ(check().verdict, kFits);
  EXPECT_EQ(check().node, "fresh");
}

class Volumes : public TestCluster {
 protected:
  Volumes() {
    placement.SetStorageClass({"local", "kubernetes.io/no-provisioner", true});
    placement.SetStorageClass({"disk", "csi.example.com", true, In("zone", "b")});
  }

  static NodeSelector In(const std::string& key, const std::string& value) {
    return {{.expressions = {{key, Requirement::Operator::kIn, {value}}}}};
  }

  static Volume Local(const std::string& name, const std::string& node, int size = 10) {
    return {.name = name,
            .storage_class = "local",
            .size = Quantity::Whole(size),
            .node_affinity = In("host", node),
            .available = true};
  }

  static Claim MakeClaim(const std::string& name, const std::string& storage_class) {
    return {.ns = "default",
            .name = name,
            .uid = "uid-" + name,
            .storage_class = storage_class,
            .size = Quantity::Whole(5)};
  }

  static Pod Using(const std::string& name, const Names& claims) {
    Pod pod = MakePod(name);
    pod.volume_claims = claims;
    return pod;
  }
};

TEST_F(Volumes, AClaimMustExistAndBeBoundUnlessItWaitsForAConsumer) {
  const Pod pod = Using("p", {"data"});
  EXPECT_EQ(Evaluate(pod).summary,
            "0/4 nodes are available: persistentvolumeclaim \"data\" not found.");
  Claim claim = MakeClaim("data", "");
  placement.SetClaim(claim);
  EXPECT_THAT(Evaluate(pod).summary, HasSubstr("unbound immediate"));
  EXPECT_EQ(placement.Check(pod, request, "n2").verdict, kNo);
  claim.volume = "v";
  claim.bound = true;
  claim.access_modes = {"ReadWriteOncePod"};
  placement.SetClaim(claim);
  EXPECT_EQ(placement.Check(pod, request, "n2").verdict, kWait);
  placement.SetVolume(Local("v", "n2"));
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n3", "n4"));
  placement.Occupy(Ptr(pod), &request, "n2", "n2");
  EXPECT_EQ(placement.Check(pod, request, "n2").verdict, kFits);
  EXPECT_THAT(Evaluate(Using("second", {"data"})).summary, HasSubstr("ReadWriteOncePod"));
}

TEST_F(Volumes, AZoneLabelConfinesAnOldVolume) {
  for (const std::string name : {"n1", "n2"}) {
    Node node = MakeNode(name);
    node.labels["topology.kubernetes.io/zone"] = name;
    placement.SetNode(node);
  }
  placement.SetVolume(
      {.name = "v", .labels = {{"failure-domain.beta.kubernetes.io/zone", "x__n2"}}});
  placement.SetClaim({.ns = "default", .name = "data", .volume = "v", .bound = true});
  EXPECT_THAT(Evaluate(Using("p", {"data"})).excluded, ElementsAre("n1"));
}

TEST_F(Volumes, AProvisionerIsAskedOnceWithinItsTopology) {
  Claim claim = MakeClaim("data", "disk");
  placement.SetClaim(claim);
  const Pod pod = Using("p", {"data"});
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n2"));
  const Fit fit = placement.Check(pod, request, "n3");
  EXPECT_EQ(fit.verdict, kWait);
  ASSERT_EQ(fit.volume_steps.size(), 1);
  EXPECT_EQ(fit.volume_steps[0].node, "n3");
  EXPECT_FALSE(fit.volume_steps[0].volume);

  claim.selected_node = "n3";
  placement.SetClaim(claim);
  EXPECT_THAT(placement.Check(pod, request, "n3").volume_steps, IsEmpty());
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n2", "n4"));
}

TEST_F(Volumes, TheSmallestStaticVolumeIsOfferedToOneClaimOnly) {
  placement.SetVolume(Local("tiny", "n1", 4));
  placement.SetVolume(Local("large", "n1", 20));
  placement.SetVolume(Local("small", "n1"));
  placement.SetVolume(Local("alone", "n2"));
  for (const char* name : {"a", "b", "c"}) placement.SetClaim(MakeClaim(name, "local"));
  EXPECT_THAT(Evaluate(Using("both", {"a", "b"})).excluded, ElementsAre("n2", "n3", "n4"));

  const auto offer = [&](const std::string& name) {
    const Pod pod = Using(name, {name});
    placement.Occupy(Ptr(pod), &request, "n1", "n1");
    const Fit fit = placement.Check(pod, request, "n1");
    return fit.volume_steps.empty() ? "" : fit.volume_steps[0].volume.value().name;
  };
  EXPECT_EQ(offer("a"), "small");
  EXPECT_EQ(offer("b"), "large");
  EXPECT_EQ(offer("c"), "");
  EXPECT_EQ(offer("a"), "small");
  placement.Vacate({"a"});
  EXPECT_EQ(offer("c"), "small");
}

TEST_F(Volumes, AReservedVolumeDecidesTheNodeButAReleasedOneDoesNot) {
  placement.SetClaim(MakeClaim("data", "local"));
  placement.SetVolume(Local("free", "n1"));
  Volume volume = Local("taken", "n2");
  volume.claim = "default/data";
  volume.claim_uid = "uid-data";
  placement.SetVolume(volume);
  const Pod pod = Using("p", {"data"});
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n3", "n4"));
  EXPECT_THAT(placement.Check(pod, request, "n2").volume_steps, IsEmpty());
  volume.claim_uid = "an-earlier-claim";
  placement.SetVolume(volume);
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n2", "n3", "n4"));
}

}  // namespace
}  // namespace berth::placement
