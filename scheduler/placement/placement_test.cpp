#include "scheduler/placement/placement.h"

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "scheduler/placement/test_cluster.h"

namespace berth::placement {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Op = Requirement::Operator;
using enum Feasibility::Verdict;

class Filters : public TestCluster {};

TEST_F(Filters, NodeRulesExcludeAsKubeSchedulerDoes) {
  struct Case {
    const char* name;
    std::function<void(Node&, Pod&)> arrange;  // The node is n1.
    const char* objection;                     // Null if n1 suits the pod.
  };
  const Taint gpu{"gpu", "yes", "NoSchedule"};
  const char* unselected = "node(s) didn't match Pod's node affinity/selector";
  const auto require = [](Requirement requirement) {
    return [=](Node& node, Pod& pod) {
      node.labels["cores"] = "16";
      pod.required_node_affinity = {{.expressions = {requirement}}};
    };
  };
  const auto tolerate = [&](Toleration toleration) {
    return [=](Node& node, Pod& pod) { node.taints = {gpu}, pod.tolerations = {toleration}; };
  };
  const Case cases[] = {
      {"not ready", [](Node& node, Pod&) { node.ready = false; }, "node(s) were not ready"},
      {"cordon", [](Node& node, Pod&) { node.cordoned = true; }, "node(s) were unschedulable"},
      {"tolerated cordon",
       [](Node& node, Pod& pod) { node.cordoned = true, pod.tolerations = {{.op = "Exists"}}; }},
      {"wrong value", tolerate({"gpu", "", "no"}), "node(s) had untolerated taint {gpu: yes}"},
      {"wrong effect", tolerate({"gpu", "Exists", "", "NoExecute"}), "untolerated taint"},
      {"equal value", tolerate({"gpu", "Equal", "yes"})},
      {"soft taint", [](Node& node, Pod&) { node.taints = {{"a", "", "PreferNoSchedule"}}; }},
      {"lock",
       [](Node& node, Pod&) { node.taints = {{"sunk.coreweave.com/lock", "", "NoExecute"}}; },
       "add a toleration with key sunk.coreweave.com/lock"},
      {"empty selector value", [](Node&, Pod& pod) { pod.node_selector["disk"] = ""; }, unselected},
      {"Gt", require({"cores", Op::kGt, {"9"}})},
      {"Lt", require({"cores", Op::kLt, {"16"}}), unselected},
      {"Gt of a word", require({"zone", Op::kGt, {"1"}}), unselected},
      {"NotIn of an absent label", require({"disk", Op::kNotIn, {"ssd"}})},
      {"DoesNotExist", require({"cores", Op::kDoesNotExist}), unselected},
      {"empty term", [](Node&, Pod& pod) { pod.required_node_affinity = NodeSelector(1); },
       unselected},
      {"field in a second term",
       [](Node&, Pod& pod) {
         pod.required_node_affinity = {{}, {.fields = {{"metadata.name", Op::kIn, {"n1"}}}}};
       }},
      {"exactly enough", [](Node& node, Pod&) { node.allocatable["cpu"] = Quantity::Whole(1); }},
      {"cpu", [](Node& node, Pod&) { node.allocatable["cpu"] = {999}; }, "Insufficient cpu"},
      {"pod count", [](Node& node, Pod&) { node.allocatable["pods"] = {}; }, "Too many pods"},
      {"absent resource", [](Node&, Pod& pod) { pod.requests["x.io/fpga"] = Quantity::Whole(1); },
       "Insufficient x.io/fpga"},
      {"zero of an absent resource", [](Node&, Pod& pod) { pod.requests["x.io/fpga"] = {}; }},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    Node node = MakeNode("n1", "a");
    Pod pod = MakePod("p");
    test.arrange(node, pod);
    placement.SetNode(node);
    const Fit fit = placement.Check(pod, request, "n1");
    if (test.objection) {
      EXPECT_THAT(Evaluate(pod).excluded, testing::Contains("n1"));
      EXPECT_THAT(Evaluate(pod).summary, HasSubstr(test.objection));
      EXPECT_EQ(fit.verdict, Fit::Verdict::kNo);
      EXPECT_THAT(fit.why, HasSubstr(test.objection));
    } else {
      EXPECT_THAT(Evaluate(pod).excluded, testing::Not(testing::Contains("n1")));
      EXPECT_EQ(fit.verdict, Fit::Verdict::kFits) << fit.why;
    }
  }
}

TEST_F(Filters, TheSummaryCountsEveryReason) {
  placement.RemoveNode("n1");
  Pod pod = MakePod("p", 9);
  pod.requests["memory"] = Quantity::Whole(1LL << 40);
  pod.node_selector["zone"] = "b";
  EXPECT_EQ(Evaluate(pod).verdict, kInfeasible);
  EXPECT_EQ(Evaluate(pod).summary,
            "0/4 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, "
            "1 node(s) had no Kubernetes Node, 2 Insufficient cpu, 2 Insufficient memory.");
  EXPECT_EQ(Evaluate(MakePod("q")).verdict, kFeasible);
}

TEST_F(Filters, HostPortsClashByAddressAndProtocol) {
  Pod holder = MakePod("holder");
  holder.host_ports = {{"10.0.0.1", "", 80}};
  Bind(holder, "n2");
  Pod pod = MakePod("p");
  for (const auto& [port, clashes] : {std::pair<HostPort, bool>{{"", "TCP", 80}, true},
                                      {{"10.0.0.1", "TCP", 80}, true},
                                      {{"10.0.0.2", "TCP", 80}, false},
                                      {{"", "UDP", 80}, false},
                                      {{"", "TCP", 81}, false}}) {
    pod.host_ports = {port};
    EXPECT_EQ(Evaluate(pod).excluded, clashes ? Names{"n2"} : Names{}) << port.ip << port.protocol;
  }
}

TEST_F(Filters, APodTakesRoomOnceUntilItIsBothGoneAndVacated) {
  const Pod pod = MakePod("p", 4);
  const Pod other = MakePod("other", 4);
  const auto fits = [&](const Pod& it) {
    return placement.Check(it, request, "n1").verdict == Fit::Verdict::kFits;
  };
  placement.Occupy(Ptr(pod), nullptr, "n1", "n1");
  Bind(pod, "n1");
  EXPECT_TRUE(fits(other));
  Pod terminating = other;
  terminating.deletion_deadline = Time();
  Bind(terminating, "n1");
  EXPECT_TRUE(fits(pod));
  placement.RemovePod(pod.uid);
  EXPECT_FALSE(fits(MakePod("third")));
  placement.Vacate(pod.uid);
  EXPECT_TRUE(fits(MakePod("third", 4)));
  terminating.phase = PodPhase::kFailed;
  Bind(terminating, "n1");
  EXPECT_TRUE(fits(MakePod("third", 8)));
}

TEST_F(Filters, RandomChangesLeaveNothingBehind) {
  std::mt19937 random(1);
  const auto node = [&] { return "n" + std::to_string(1 + random() % 5); };
  for (int step = 0; step < 3000; ++step) {
    Pod pod = MakePod("p" + std::to_string(random() % 8), 1 + random() % 3);
    pod.host_ports = {{"", "", 80}};
    pod.required_anti_affinity = {{LabelSelector(), {}, {}, "zone"}};
    if (random() % 9 == 0) pod.requests["memory"] = {INT64_MAX};
    const std::function<void()> changes[] = {
        [&] { Bind(pod, node()); },
        [&] { placement.RemovePod(pod.uid); },
        [&] { placement.Occupy(Ptr(pod), nullptr, node(), random() % 4 ? node() : ""); },
        [&] { placement.Vacate(pod.uid); },
        [&] { placement.Expect(Ptr(pod), request, {node()}); },
        [&] { placement.Settle(pod.uid); },
        [&] { placement.RemoveNode(node()); },
        [&] { placement.SetNode(MakeNode(node(), "a")); },
        [&] { placement.SetNativeGpus({{node(), 0, 1}}); },
        [&] { placement.SetSlurmNodes({slurm.begin() + random() % 4, slurm.end()}); },
    };
    changes[random() % std::size(changes)]();
    const Names excluded = Evaluate(pod).excluded;
    ASSERT_TRUE(std::is_sorted(excluded.begin(), excluded.end()));
  }
  for (int i = 0; i < 8; ++i) {
    const PodUid uid{"p" + std::to_string(i)};
    placement.RemovePod(uid), placement.Vacate(uid), placement.Settle(uid);
  }
  placement.SetSlurmNodes(slurm);
  for (const SlurmNode& it : slurm) placement.SetNode(MakeNode(it.name, "a"));
  Pod pod = MakePod("last", 8);
  pod.host_ports = {{"", "", 80}};
  EXPECT_THAT(Evaluate(pod).excluded, IsEmpty());
  EXPECT_EQ(Evaluate(MakePod("last", 9)).excluded.size(), 4);
}

TEST_F(Filters, ANodeThatIsFullInSlurmTooIsLeftToSlurm) {
  placement.Occupy(Ptr(MakePod("ours", 8)), nullptr, "n1", "n1");
  Bind(MakePod("foreign", 8), "n2");
  Bind(MakePod("daemon", 4), "n3");
  placement.Occupy(Ptr(MakePod("half", 4)), nullptr, "n3", "n3");
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, ElementsAre("n2", "n3"));
  EXPECT_EQ(placement.Check(MakePod("p"), request, "n1").verdict, Fit::Verdict::kNo);
  request.sharing = Sharing::kNobody;
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, ElementsAre("n2"));
  EXPECT_THAT(Evaluate(MakePod("p", 5)).excluded, ElementsAre("n2", "n3"));
}

TEST_F(Filters, AGpuPodAvoidsNativeGpuJobsThatSlurmWouldPutItBeside) {
  placement.SetNativeGpus({{"n1", 7, 1}, {"n2", 7, 2}, {"n3", 8, 1}});
  EXPECT_THAT(Evaluate(MakePod("cpu")).excluded, IsEmpty());
  Pod pod = MakePod("gpu");
  pod.requests["nvidia.com/gpu"] = Quantity::Whole(1);
  request.gpus = 1;
  request.user_id = 7;
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n3"));
  request.sharing = Sharing::kUser;
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1"));
  EXPECT_THAT(placement.Check(pod, request, "n3").why, HasSubstr("native Slurm job"));
}

TEST_F(Filters, ABurstIsSteeredOnlyFromKubeletsThatAreSmallerThanTheirSlurmNodes) {
  Bind(MakePod("daemon", 6), "n1");
  placement.Expect(Ptr(MakePod("a")), request, {});
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, IsEmpty());
  for (int i = 0; i < 50; ++i) placement.Expect(Ptr(MakePod(std::to_string(i))), request, {"n1"});
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, IsEmpty());
  placement.Expect(Ptr(MakePod("b")), request, {});
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, ElementsAre("n1"));
  EXPECT_EQ(Evaluate(MakePod("p")).verdict, kFeasible);

  Pod pinned = MakePod("pinned");
  pinned.node_selector["host"] = "n1";
  EXPECT_EQ(Evaluate(pinned).verdict, kContended);
  EXPECT_EQ(placement.Evaluate({Ptr(pinned)}, request, {}, false).verdict, kFeasible);
  placement.Settle({"b"});
  EXPECT_EQ(Evaluate(pinned).verdict, kFeasible);
}

TEST_F(Filters, PodsThatCouldClashAreSubmittedOneAtATime) {
  Pod first = MakePod("first");
  first.host_ports = {{"", "", 80}};
  first.required_anti_affinity = {{App("noisy"), {}, {}, "host"}};
  placement.Expect(Ptr(first), request, {});
  EXPECT_EQ(Evaluate(MakePod("quiet")).verdict, kFeasible);
  EXPECT_EQ(Evaluate(MakePod("noisy")).verdict, kContended);
  Pod second = MakePod("second");
  second.host_ports = first.host_ports;
  EXPECT_EQ(Evaluate(second).verdict, kContended);
}

TEST_F(Filters, TheRequestNarrowsTheNodes) {
  Pod pod = MakePod("p");
  pod.node_selector["zone"] = "a";
  request.partition = "b";
  EXPECT_THAT(Evaluate(pod).summary, testing::StartsWith("0/2 nodes"));
  request.partition = "b,all";
  EXPECT_EQ(Evaluate(pod).verdict, kFeasible);
  request.partition = "for-slurm-to-refuse";
  EXPECT_EQ(Evaluate(pod).verdict, kFeasible);
  request = {.excluded_nodes = "n1,x[1-2]"};
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n3", "n4", "x1", "x2"));
  request = {.required_nodes = "n3"};
  EXPECT_THAT(Evaluate(pod).summary, testing::StartsWith("0/1 nodes"));
  request = {.required_nodes = "n3", .min_nodes = 2, .max_nodes = 2};
  EXPECT_EQ(Evaluate(pod).verdict, kInfeasible);
  request = {};
  EXPECT_THAT(placement.Evaluate({Ptr(pod)}, request, {"n3", "n2"}, true).excluded,
              ElementsAre("n1", "n3", "n4"));
}

TEST_F(Filters, AGangNeedsANodeThatSuitsEachMember) {
  Pod picky = MakePod("picky");
  picky.required_node_affinity =
      NodeSelector{{.expressions = {{"zone", Requirement::Operator::kIn, {"a"}}}}};
  std::vector<PodPtr> gang = {Ptr(MakePod("a")), Ptr(picky), Ptr(picky), Ptr(picky)};
  request.min_nodes = request.max_nodes = 4;
  const Feasibility result = placement.Evaluate(gang, request, {}, true);
  EXPECT_EQ(result.verdict, kInfeasible);
  EXPECT_EQ(result.summary,
            "2/4 nodes are available: 2 node(s) didn't match Pod's node affinity/selector. "
            "The job needs 4. Member picky rules out 2 that others could use: node(s) didn't match "
            "Pod's node affinity/selector.");

  gang.pop_back();
  request.min_nodes = request.max_nodes = 3;
  EXPECT_THAT(placement.Evaluate(gang, request, {}, true).excluded, ElementsAre("n4"));
}

TEST_F(Filters, AffinityFollowsOtherPodsAndLetsTheFirstOfAKindStart) {
  Pod pod = MakePod("web");
  pod.required_affinity = {{App("db"), {}, {}, "zone"}};
  EXPECT_EQ(Evaluate(pod).verdict, kInfeasible);
  pod.labels["app"] = "db";
  EXPECT_THAT(Evaluate(pod).excluded, IsEmpty());
  Bind(MakePod("db"), "n3");
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n2"));
}

TEST_F(Filters, AntiAffinityWorksBothWaysWithinItsNamespaces) {
  Pod loner = MakePod("loner");
  loner.required_anti_affinity = {{App("web"), {}, {}, "zone"}};
  Pod web = MakePod("web");
  Bind(web, "n1");
  EXPECT_THAT(Evaluate(loner).excluded, ElementsAre("n1", "n2"));
  Bind(loner, "n4");
  EXPECT_THAT(Evaluate(web).excluded, ElementsAre("n3", "n4"));
  web.ns = "other";
  EXPECT_THAT(Evaluate(web).excluded, IsEmpty());
  loner.required_anti_affinity[0].namespace_selector = App("team");
  Bind(loner, "n4");
  EXPECT_THAT(Evaluate(web).excluded, IsEmpty());
  placement.SetNamespace({"other", {{"app", "team"}}});
  EXPECT_THAT(Evaluate(web).excluded, ElementsAre("n3", "n4"));
}

TEST_F(Filters, SpreadCountsLivePodsInEligibleDomains) {
  Pod other = MakePod("other");
  Pod pod = MakePod("web");
  other.labels = pod.labels;
  Bind(other, "n1");
  pod.spread = {{.topology_key = "zone", .selector = App("web")}};
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n1", "n2"));
  pod.node_selector["zone"] = "a";
  EXPECT_THAT(Evaluate(pod).excluded, ElementsAre("n3", "n4"));
  pod.spread[0].min_domains = 2;
  EXPECT_EQ(Evaluate(pod).verdict, kInfeasible);
  pod.labels["revision"] = "2";
  pod.spread[0].match_label_keys = {"revision"};
  EXPECT_EQ(Evaluate(pod).verdict, kFeasible);
  pod.spread[0].match_label_keys.clear();
  other.deletion_deadline = Time();
  Bind(other, "n1");
  EXPECT_EQ(Evaluate(pod).verdict, kFeasible);
  pod.spread[0].topology_key = "rack";
  EXPECT_THAT(Evaluate(pod).summary, HasSubstr("missing required label"));
}

TEST_F(Filters, OutOfServiceNodesAreDescribedAndLeftToSlurm) {
  slurm[0].drained = slurm[2].down = slurm[3].invalid = true;
  slurm[0].reason = "bad {fan}";
  placement.SetSlurmNodes(slurm);
  EXPECT_EQ(placement.DescribeUnavailable(request),
            "n1 is drained (bad {fan}), n3 is down, n4 is invalid");
  EXPECT_EQ(placement.DescribeUnavailable({.partition = "a"}), "n1 is drained (bad {fan})");
  EXPECT_THAT(Evaluate(MakePod("p")).excluded, IsEmpty());
}

TEST_F(Filters, TheGenerationMovesOnlyForChangesThatMatter) {
  Pod pod = MakePod("p");
  Bind(pod, "n1");
  const std::uint64_t before = placement.Generation();
  pod.phase = PodPhase::kRunning;
  Bind(pod, "n1");
  placement.SetPod(Ptr(MakePod("unbound")));
  placement.SetNode(MakeNode("n1", "a"));
  placement.SetSlurmNodes(slurm);
  placement.SetNativeGpus({});
  placement.Vacate({"unknown"});
  EXPECT_EQ(placement.Generation(), before);
  placement.RemovePod(pod.uid);
  EXPECT_GT(placement.Generation(), before);
}

using Sites = TestCluster;

TEST_F(Sites, ANodeThatSlurmDoesNotFindFullIsExcluded) {
  request.memory_mib = 5 << 10;
  Pod pod = MakePod("first");
  pod.requests["memory"] = Quantity::Whole(5LL << 30);
  placement.Occupy(Ptr(pod), &request, "n1", "n1");
  pod.uid = {"second"};
  EXPECT_EQ(Evaluate(pod).excluded, Names{});
  slurm[0].counts_memory = false;
  placement.SetSlurmNodes(slurm);
  EXPECT_EQ(Evaluate(pod).excluded, Names{"n1"});
}

TEST_F(Sites, APluginMaySendAJobBeyondTheDefaultPartition) {
  Pod pod = MakePod("pod");
  pod.node_selector = {{"zone", "b"}};
  placement.SetDefaultPartition("a");
  EXPECT_EQ(Evaluate(pod).verdict, Feasibility::Verdict::kInfeasible);
  placement.SetDefaultPartition("a", /*plugin_may_route=*/true);
  EXPECT_EQ(Evaluate(pod).verdict, Feasibility::Verdict::kFeasible);
  request.partition = "b";
  EXPECT_EQ(Evaluate(pod).excluded, (Names{"n1", "n2"}));
}

TEST_F(Sites, TolerationsCompareNumbers) {
  Node node = MakeNode("n1");
  node.taints = {{"sla", "950", "NoSchedule"}};
  placement.SetNode(node);
  Pod pod = MakePod("pod");
  for (const auto& [op, excluded] : {std::pair("Gt", Names{}), std::pair("Lt", Names{"n1"})}) {
    pod.tolerations = {{"sla", op, "900"}};
    EXPECT_EQ(Evaluate(pod).excluded, excluded) << op;
  }
}

TEST_F(Sites, MembersWithSelectorsOfTheirOwnEachGetANode) {
  std::vector<PodPtr> pods;
  for (const StringMap& selector :
       {StringMap{{"zone", "a"}}, StringMap{{"host", "n1"}}, StringMap{{"host", "n4"}}}) {
    Pod pod = MakePod(std::to_string(pods.size()));
    pod.node_selector = selector;
    pods.push_back(Ptr(pod));
  }
  request.min_nodes = request.max_nodes = 3;
  const Feasibility result = placement.Evaluate(pods, request, {}, false);
  EXPECT_EQ(result.verdict, Feasibility::Verdict::kFeasible);
  EXPECT_EQ(result.excluded, Names{"n3"});
  EXPECT_EQ(placement.Arrange(pods, {"n1", "n2", "n4"}), (std::vector<std::size_t>{1, 0, 2}));
  EXPECT_EQ(placement.Arrange(pods, {"n1", "n3", "n4"}), std::nullopt);
}

TEST_F(Filters, APodGoesWhereItsFeatureIsDeclaredIfItIsAnywhere) {
  Pod pod = MakePod("pod");
  pod.node_features = {"Novelty"};
  EXPECT_THAT(Evaluate(pod).excluded, testing::IsEmpty());
  Node node = MakeNode("n1");
  node.declared_features = {"Novelty"};
  placement.SetNode(node);
  EXPECT_EQ(Evaluate(pod).excluded.size(), slurm.size() - 1);
  EXPECT_THAT(Evaluate(pod).summary, testing::HasSubstr("didn't declare the feature Novelty"));
}

}  // namespace
}  // namespace berth::placement
