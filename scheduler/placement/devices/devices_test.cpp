#include <gmock/gmock.h>

#include "scheduler/placement/test_cluster.h"

namespace berth::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// n1 and n2 publish gpu-0 to gpu-3, two on each PCIe root, and nic-0 on the second root. On n2 PCI
// order is the reverse of minor order. n3 and n4 have a device plugin.
class Devices : public TestCluster {
 protected:
  Devices() {
    placement.SetDeviceClass({.name = "gpu.nvidia.com",
                              .selectors = {"device.driver == 'gpu.nvidia.com'"},
                              .extended_resource = "nvidia.com/gpu"});
    placement.SetDeviceClass(
        {.name = "nic", .selectors = {"device.driver == 'nic'"}, .config = {{true, {}, "class"}}});
    for (const std::string name : {"n1", "n2"}) {
      Node node = MakeNode(name);
      node.allocatable.erase("nvidia.com/gpu");
      placement.SetNode(node);
      placement.SetResourceSlice(GpusOf(name));
      placement.SetResourceSlice({.name = name + "-nic",
                                  .driver = "nic",
                                  .pool = name,
                                  .node = name,
                                  .devices = {{"nic-0", {{"k/root", std::int64_t{1}}}}}});
      slurm[name == "n2"].gres = {{"gpu", "a100", 4}};
      slurm[name == "n2"].gpus = 4;
    }
    placement.SetSlurmNodes(slurm);
    request.gpus = 1;
    SetOrder(GpuOrder::kPci);
  }

  void SetOrder(GpuOrder order) {
    config.gpus.index_order = order;
    for (const char* node : {"n1", "n2"}) placement.SetResourceSlice(GpusOf(node));
  }

  static ResourceSlice GpusOf(const std::string& node) {
    ResourceSlice slice{.name = node, .driver = "gpu.nvidia.com", .pool = node, .node = node};
    for (std::int64_t minor = 0; minor < 4; ++minor) {
      const std::int64_t bus = node == "n2" ? 3 - minor : minor;
      slice.devices.push_back(
          {"gpu-" + std::to_string(minor),
           {{"resource.kubernetes.io/pciBusID", std::to_string(bus)}, {"k/root", bus / 2}}});
    }
    return slice;
  }

  static Pod WithGpus(std::int64_t count) {
    Pod pod = MakePod("pod");
    pod.requests["nvidia.com/gpu"] = Quantity::Whole(count);
    pod.extended_requests = {{"main", "nvidia.com/gpu", count}};
    return pod;
  }

  Pod Claiming(ResourceClaim claim, const std::string& name = "pod") {
    claim.ns = "default";
    claim.name = claim.uid = name;
    placement.SetResourceClaim(claim);
    Pod pod = MakePod(name);
    pod.resource_claims = {{"devices", name}};
    return pod;
  }

  Fit Grant(const Pod& pod, const std::string& node, std::vector<std::uint32_t> indexes,
            const std::string& type = "a100") const {
    return placement.Check(pod, request, node, {{"gpu", type, indexes.size(), indexes}});
  }

  static Names NamesIn(const Fit& fit) {
    if (fit.verdict != Fit::Verdict::kFits) return {fit.why};
    Names names;
    for (const auto& [name, id] : fit.devices.claims.at(0).allocation.devices)
      names.push_back(id.name);
    std::ranges::sort(names);
    return names;
  }

  std::string ProblemOf(const Pod& pod) const {
    const auto gres = placement.GresOf(pod);
    return gres ? "" : gres.error().message;
  }

  const DeviceRequest kGpu{"gpu", "gpu.nvidia.com"};
  const DeviceRequest kNic{"nic", "nic"};
};

TEST_F(Devices, AnIndexIsAPlaceInTheOrderThatTheSiteGives) {
  EXPECT_THAT(NamesIn(Grant(WithGpus(2), "n1", {0, 2})), ElementsAre("gpu-0", "gpu-2"));
  EXPECT_THAT(NamesIn(Grant(WithGpus(2), "n2", {0, 2})), ElementsAre("gpu-1", "gpu-3"));
  EXPECT_THAT(Grant(WithGpus(2), "n2", {0, 2}).devices.gpu_indexes, ElementsAre(0, 2));
  SetOrder(GpuOrder::kMinor);
  EXPECT_THAT(NamesIn(Grant(WithGpus(1), "n2", {0})), ElementsAre("gpu-0"));
  Node node = *placement.FindNode("n2");
  for (const auto& [given, first] : {std::pair(" gpu-2, gpu-0,gpu-1,gpu-3\n", "gpu-2"),
                                     {"PCI\n", "gpu-3"},
                                     {"gpu-2,gpu-2,gpu-1,gpu-3", "does not list each once"}}) {
    node.gpu_order = given;
    placement.SetNode(node);
    EXPECT_THAT(NamesIn(Grant(WithGpus(1), "n2", {0})), ElementsAre(HasSubstr(first)));
  }
}

TEST_F(Devices, WhereTheOrderMattersAndIsNotGivenAJobGetsAllGpusOrNone) {
  SetOrder(Config().gpus.index_order);
  for (const Pod& pod : {WithGpus(1), Claiming({.requests = {kGpu}})}) {
    EXPECT_THAT(Evaluate(pod).excluded, testing::Contains("n2"));
    EXPECT_THAT(Evaluate(pod).summary, HasSubstr("gpus.indexOrder"));
    EXPECT_THAT(NamesIn(Grant(pod, "n1", {2})), ElementsAre("gpu-2"));
    EXPECT_THAT(Grant(pod, "n2", {2}).why, HasSubstr("in doubt"));
  }
  const std::vector<Gres> all{{"gpu", "a100", 4, {0, 1, 2, 3}}};
  EXPECT_EQ(placement.Check(WithGpus(1), request, "n2", all, /*job_gpus=*/4).why, "");
  request.gpus = 4;
  EXPECT_EQ(NamesIn(Grant(WithGpus(4), "n2", {0, 1, 2, 3})).size(), 4U);
  request = {.sharing = Sharing::kNobody, .gpus = 1};
  EXPECT_THAT(Evaluate(WithGpus(1)).excluded, testing::IsEmpty());
}

TEST_F(Devices, OrderIsInDoubtWithoutAddressesAndWithMig) {
  SetOrder(GpuOrder::kAuto);
  ResourceSlice slice = GpusOf("n1");
  slice.devices[3].attributes.erase("resource.kubernetes.io/pciBusID");
  placement.SetResourceSlice(slice);
  EXPECT_THAT(Grant(WithGpus(1), "n1", {0}).why, HasSubstr("gpus.indexOrder"));

  SetOrder(GpuOrder::kPci);
  slice.devices[3].attributes = {{"gpu.nvidia.com/type", "mig"},
                                 {"gpu.nvidia.com/profile", "1g.5gb"}};
  placement.SetResourceSlice(slice);
  EXPECT_THAT(Grant(WithGpus(1), "n1", {0}).why, HasSubstr("annotation berth.slurm/gpu-order"));
}

TEST_F(Devices, ANodeWhoseGpusAreNotSlurmsIsNotUsed) {
  ResourceSlice short_of_one = GpusOf("n1");
  short_of_one.devices.pop_back();
  placement.SetResourceSlice(short_of_one);
  EXPECT_THAT(Evaluate(WithGpus(1)).excluded, ElementsAre("n1"));
  EXPECT_THAT(Evaluate(WithGpus(1)).summary, HasSubstr("published 3 devices where Slurm has 4"));
  EXPECT_THAT(Grant(WithGpus(1), "n2", {}).why, HasSubstr("no indexes"));
}

TEST_F(Devices, APodCountsOnExactGpusOnlyWithNoDevicePluginInReach) {
  EXPECT_FALSE(placement.GetsGpusByDra(WithGpus(1), request, {}));
  EXPECT_TRUE(placement.GetsGpusByDra(WithGpus(1), request, {"n1"}));
  EXPECT_TRUE(placement.GetsGpusByDra(WithGpus(1), {.partition = "a"}, {}));
  const Fit by_plugin = Grant(WithGpus(1), "n3", {1});
  EXPECT_TRUE(by_plugin.devices.claims.empty());
  EXPECT_THAT(by_plugin.devices.gpu_indexes, ElementsAre(1));
  request.exact_gpus = true;
  EXPECT_THAT(Evaluate(WithGpus(1)).excluded, ElementsAre("n3", "n4"));
}

TEST_F(Devices, ClaimsAndClassResourcesBecomeGres) {
  Pod pod = Claiming({.requests = {{"gpus", "gpu.nvidia.com", {}, 2}, kNic}});
  pod.extended_requests = {{"main", "deviceclass.resource.kubernetes.io/gpu.nvidia.com", 1}};
  EXPECT_THAT(placement.GresOf(pod).value(), ElementsAre(Gres{"gpu", "", 3}));
  config.gpus.device_classes["nic"] = "rdma";
  placement.SetDeviceClass({.name = "nic", .selectors = {"device.driver == 'nic'"}});
  EXPECT_THAT(placement.GresOf(pod).value(), ElementsAre(Gres{"gpu", "", 3}, Gres{"rdma"}));
}

TEST_F(Devices, AMigProfileIsATypeOfGpu) {
  ResourceSlice slice = GpusOf("n1");
  slice.devices[0] = {"gpu-0-mig-1g5gb-19-0", {{"gpu.nvidia.com/profile", "1g.5gb"}}};
  slice.devices[1] = {"gpu-0-mig-3g20gb-9-4", {{"gpu.nvidia.com/profile", "3g.20gb"}}};
  placement.SetResourceSlice(slice);
  slurm[0].gres = {
      {"gpu", "a100", 2}, {"gpu", "nvidia_a100_3g.20gb"}, {"gpu", "nvidia_a100_1g.5gb"}};
  placement.SetSlurmNodes(slurm);
  const std::string profile = "device.attributes['gpu.nvidia.com'].profile";
  const Pod pod = Claiming(
      {.requests = {
           {"mig", "gpu.nvidia.com", {"has(" + profile + ") && " + profile + " == '1g.5gb'"}}}});
  Node node = *placement.FindNode("n1");
  node.gpu_order = "gpu-2,gpu-3,gpu-0-mig-3g20gb-9-4,gpu-0-mig-1g5gb-19-0";
  placement.SetNode(node);
  request.gpu_type = "nvidia_a100_1g.5gb";
  EXPECT_THAT(placement.GresOf(pod).value(), ElementsAre(Gres{"gpu", request.gpu_type}));
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n2", "n3", "n4"));
  EXPECT_THAT(NamesIn(Grant(pod, "n1", {3}, request.gpu_type)),
              ElementsAre("gpu-0-mig-1g5gb-19-0"));
  EXPECT_THAT(Grant(pod, "n1", {2}, request.gpu_type).why, HasSubstr("berth.slurm/gpu-order"));
}

TEST_F(Devices, WhatSlurmCannotBeToldIsRefusedByName) {
  const Pod choosy =
      Claiming({.requests = {{"gpu", "gpu.nvidia.com", {"device.attributes['k'].root == 1"}}}});
  EXPECT_THAT(Evaluate(choosy).summary, HasSubstr("cannot be told to Slurm"));
  request.sharing = Sharing::kNobody;
  EXPECT_THAT(Evaluate(choosy).excluded, ElementsAre("n3", "n4"));
  EXPECT_THAT(NamesIn(Grant(choosy, "n1", {0, 1, 2, 3})), ElementsAre("gpu-2"));

  EXPECT_THAT(ProblemOf(Claiming({.requests = {{"gpu", "gpu.nvidia.com", {}, std::nullopt}}})),
              HasSubstr("allocationMode: All"));
  EXPECT_THAT(ProblemOf(Claiming({.requests = {{"gpu", "absent"}}})),
              HasSubstr("DeviceClass \"absent\""));
  EXPECT_THAT(ProblemOf(Claiming({.requests = {{"nic", "nic", {"1 + 1 == 2"}}}})),
              HasSubstr("\"+\""));
  EXPECT_THAT(ProblemOf(Claiming({.unsupported = "firstAvailable"})), HasSubstr("firstAvailable"));
  EXPECT_THAT(ProblemOf(Claiming({.requests = std::vector(33, kNic)})), HasSubstr("32 requests"));
  config.gpus.assignment = GpuAssignment::kCount;
  EXPECT_THAT(ProblemOf(Claiming({.requests = {kGpu}})), HasSubstr("gpus.assignment"));
}

TEST_F(Devices, AClassOfOnesOwnDoesNotGetRoundSlurm) {
  placement.SetDeviceClass({.name = "mine", .selectors = {"device.driver == 'gpu.nvidia.com'"}});
  EXPECT_THAT(placement.GresOf(Claiming({.requests = {{"gpu", "mine"}}})).value(),
              ElementsAre(Gres{"gpu"}));
  placement.SetDeviceClass({.name = "anything"});
  EXPECT_THAT(ProblemOf(Claiming({.requests = {{"it", "anything"}}})),
              HasSubstr("select one kind"));
}

TEST_F(Devices, MatchAttributeHoldsAcrossRequests) {
  const Pod pod = Claiming({.requests = {kGpu, kNic}, .constraints = {{{}, "k/root"}}});
  request.gpus = 3;  // Any three have one on the card's root.
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n3", "n4"));
  EXPECT_THAT(NamesIn(Grant(pod, "n2", {0, 1, 3})), ElementsAre("gpu-0", "nic-0"));
  request.gpus = 2;
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n2", "n3", "n4"));
}

TEST_F(Devices, AnAllocationHasItsNodeAndTheClassesConfigBeforeTheClaims) {
  const Pod pod = Claiming({.requests = {kNic}, .config = {{false, {"nic"}, "claim"}}});
  const DeviceAllocation allocation =
      placement.Check(pod, {}, "n1").devices.claims.at(0).allocation;
  EXPECT_THAT(allocation.config, ElementsAre(DeviceConfig{true, {"nic"}, "class"},
                                             DeviceConfig{false, {"nic"}, "claim"}));
  EXPECT_THAT(allocation.node_selector.value().at(0).fields.at(0).values, ElementsAre("n1"));
}

TEST_F(Devices, ANodeWithNoDeviceFreeIsExcludedWhoeverHasIt) {
  request.gpus = 0;
  Bind(Claiming({.allocation = {{.devices = {{"nic", {"nic", "n1", "nic-0"}}}}},
                 .reserved_for = {{"", "pods", "other", {"other"}}}},
                "other"),
       "n1");
  const Pod seated = Claiming({.requests = {kNic}}, "seated");
  placement.Occupy(Ptr(seated), &request, "n2", "n2");
  placement.Promise(seated.uid, placement.Check(seated, request, "n2").devices);
  const Pod pod = Claiming({.requests = {kNic}});
  EXPECT_THAT(Evaluate(pod).summary, HasSubstr("2 node(s) had too few free devices"));
  placement.Vacate(seated.uid);
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n3", "n4"));
}

TEST_F(Devices, WhatADevicePluginLeftInANodesStatusKeepsPodsFromAnOldKubelet) {
  const auto evaluate = [&](const char* version) {
    Node node = MakeNode("n1");
    node.allocatable["nvidia.com/gpu"] = {};
    node.kubelet_version = version;
    placement.SetNode(node);
    request.required_nodes = "n1";
    request.exact_gpus = true;
    return Evaluate(WithGpus(1)).summary;
  };
  EXPECT_THAT(evaluate("v1.34.3"), HasSubstr("still had nvidia.com/gpu: 0"));
  EXPECT_EQ(evaluate("v1.35.0"), "");
}

TEST_F(Devices, ATaintRuleKeepsPodsOffItsDevicesUntilItGoes) {
  placement.SetDeviceTaintRule({"rule", {.pool = "n1", .name = "gpu-0"}, true});
  EXPECT_THAT(Evaluate(WithGpus(1)).excluded, testing::Contains("n1"));
  EXPECT_THAT(Evaluate(WithGpus(1)).summary,
              HasSubstr("1 node(s) had a device with taints, which Slurm knows nothing of"));
  EXPECT_THAT(Grant(WithGpus(1), "n1", {0}).why, HasSubstr("taints"));
  request.sharing = Sharing::kNobody;
  EXPECT_THAT(NamesIn(Grant(WithGpus(3), "n1", {0, 1, 2, 3})),
              ElementsAre("gpu-1", "gpu-2", "gpu-3"));
  placement.SetDeviceTaintRule({"rule"});
  EXPECT_THAT(NamesIn(Grant(WithGpus(1), "n1", {0})), ElementsAre("gpu-0"));
}

TEST_F(Devices, AClaimFromATemplateIsThePodsOwnOrItsGroups) {
  Pod pod = Claiming({.owner = {"group"}, .pod_group = "trainers", .requests = {kNic}});
  pod.resource_claims[0].claim_template = "template";
  EXPECT_THAT(ProblemOf(pod), HasSubstr("was not made for this pod"));
  pod.scheduling_group = std::make_shared<SchedulingGroup>(SchedulingGroup{"trainers"});
  EXPECT_THAT(NamesIn(placement.Check(pod, request, "n1")), ElementsAre("nic-0"));
}

}  // namespace
}  // namespace berth::placement
