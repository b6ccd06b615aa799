#include "bridge/kube/codec.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

namespace berth::kube {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Single quotes stand for double ones.
json Json(std::string text) {
  std::replace(text.begin(), text.end(), '\'', '"');
  return ParseJson(text).value();
}

std::string Cpu(const std::string& amount) {
  return "'resources':{'requests':{'cpu':'" + amount + "'}}";
}
std::string Container(const std::string& cpu) { return "{'name':'c'," + Cpu(cpu) + "}"; }
std::string Sidecar(const std::string& cpu) {
  return "{'name':'s','restartPolicy':'Always'," + Cpu(cpu) + "}";
}

TEST(DecodePod, CountsRequestsAsKubernetesDoes) {
  struct Case {
    std::string name, spec, status;
    int milli;
  };
  const std::string one = "'containers':[" + Container("1") + "]";
  const std::string holds = "'containerStatuses':[{'name':'c',";
  const std::string infeasible =
      "'conditions':[{'type':'PodResizePending','reason':'Infeasible'}],";
  const std::vector<Case> cases = {
      {"a whole pod holds its old size until it has shrunk", one + "," + Cpu("2"), Cpu("3"), 3000},
      {"and does not get one that is infeasible", one + "," + Cpu("9"), infeasible + Cpu("3"),
       3000},
      {"containers add up", "'containers':[" + Container("1") + "," + Container("500m") + "]", "",
       1500},
      {"the largest init container counts",
       one + ",'initContainers':[" + Container("3") + "," + Container("2") + "]", "", 3000},
      {"a sidecar runs beside the containers", one + ",'initContainers':[" + Sidecar("2") + "]", "",
       3000},
      {"and beside later init containers",
       one + ",'initContainers':[" + Sidecar("2") + "," + Container("4") + "]", "", 6000},
      {"but not earlier ones",
       one + ",'initContainers':[" + Container("4") + "," + Sidecar("2") + "]", "", 4000},
      {"the pod level wins, and overhead is added",
       one + "," + Cpu("4") + ",'overhead':{'cpu':'250m'}", "", 4250},
      {"a limit stands in for a request", "'containers':[{'resources':{'limits':{'cpu':2}}}]", "",
       2000},
      {"but not for a request of zero",
       "'containers':[{'resources':{'requests':{'cpu':0},'limits':{'cpu':2}}}]", "", 0},
      {"a pod-level limit stands in", "'containers':[{}],'resources':{'limits':{'cpu':0.5}}", "",
       500},
      {"but not over containers' requests", one + ",'resources':{'limits':{'cpu':'5'}}", "", 1000},
      {"a shrinking container counts what it holds", one, holds + Cpu("3") + "}]", 3000},
      {"or what is allocated to it", one, holds + Cpu("1") + ",'allocatedResources':{'cpu':'2'}}]",
       2000},
      {"a growing one counts what it asks for", one, holds + Cpu("100m") + "}]", 1000},
      {"unless that is infeasible", one, infeasible + holds + Cpu("100m") + "}]", 100},
      {"sidecars resize too", one + ",'initContainers':[" + Sidecar("1") + "]",
       "'initContainerStatuses':[{'name':'s'," + Cpu("2") + "}]", 3000}};
  for (const Case& c : cases) {
    const Pod pod = DecodePod(Json("{'spec':{" + c.spec + "},'status':{" + c.status + "}}"));
    EXPECT_EQ(AmountOf(pod.requests, "cpu").milli, c.milli) << c.name;
  }
}

const char* const kPod = R"({
 'metadata':{'name':'p','namespace':'n','uid':'u','resourceVersion':'42','labels':{'a':'b'},
  'deletionTimestamp':'1970-01-01T00:01:00Z',
  'annotations':{'k':'v','kubectl.kubernetes.io/last-applied-configuration':'{}'},
  'ownerReferences':[{'kind':'Job','name':'j','controller':true},{'kind':'Other'}]},
 'spec':{'schedulerName':'s','nodeName':'n1','hostNetwork':true,'schedulingGates':[{'name':'g'}],
  'terminationGracePeriodSeconds':9223372036854775807,
  'containers':[{'ports':[{'containerPort':80}],'resources':{'limits':{'cpu':'1','memory':'1Gi'}}}],
  'initContainers':[{'ports':[{'hostPort':81}],'resources':{'limits':{'cpu':'1','memory':'1Mi'}}}],
  'tolerations':[{'key':'t','operator':'Exists'}],
  'volumes':[{'persistentVolumeClaim':{'claimName':'data'}},{'name':'tmp','ephemeral':{}},{}],
  'topologySpreadConstraints':[{'whenUnsatisfiable':'ScheduleAnyway'},
   {'whenUnsatisfiable':'DoNotSchedule','maxSkew':2,'nodeTaintsPolicy':'Honor'}],
  'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':
    [{'matchExpressions':[{'key':'z','operator':'NotIn','values':['x']}]}]}},
   'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':
    [{'topologyKey':'h','labelSelector':{'matchLabels':{'a':'b'}}}]}}},
 'status':{'phase':'Failed','conditions':[{'type':'PodScheduled','status':'False','message':'m'}],
  'initContainerStatuses':[{'state':{'terminated':{'exitCode':143}}}],
  'containerStatuses':[{'state':{'terminated':{'exitCode':3}}}]}})";

TEST(DecodePod, SharesEqualTolerationsAndNoOthers) {
  const auto tolerating = [](int key) {
    return DecodePod(Json("{'spec':{'tolerations':[{'key':'" + std::to_string(key) + "'}]}}"));
  };
  const Pod first = tolerating(0);
  for (int key = 1; key < 20; ++key) {
    EXPECT_THAT(tolerating(key).tolerations, ElementsAre(Toleration{std::to_string(key)}));
    EXPECT_EQ(&*tolerating(0).tolerations.begin(), &*first.tolerations.begin());
  }
}

TEST(DecodePod, ReadsWhatBerthDecidesOn) {
  const Pod pod = DecodePod(Json(kPod));
  EXPECT_EQ(pod.FullName(), "n/p");
  EXPECT_EQ(pod.resource_version, 42U);
  EXPECT_EQ(pod.deletion_deadline, Time(Seconds(60)));
  EXPECT_EQ(pod.annotations, (StringMap{{"k", "v"}}));
  EXPECT_EQ(pod.controller.value().kind, "Job");
  EXPECT_EQ(pod.grace_period, Seconds(INT32_MAX));
  EXPECT_TRUE(pod.gated && pod.guaranteed && pod.Finished());
  EXPECT_THAT(pod.host_ports, ElementsAre(HostPort{"", "TCP", 80}));
  EXPECT_THAT(pod.tolerations, ElementsAre(Toleration{.key = "t", .op = "Exists"}));
  EXPECT_THAT(pod.volume_claims, ElementsAre("data", "p-tmp"));
  ASSERT_EQ(pod.spread.size(), 1U);
  EXPECT_TRUE(pod.spread[0].max_skew == 2 && pod.spread[0].honours_taints);
  EXPECT_THAT(pod.required_node_affinity.value().at(0).expressions,
              ElementsAre(Requirement{"z", Requirement::Operator::kNotIn, {"x"}}));
  EXPECT_THAT(pod.required_anti_affinity.at(0).selector.value(),
              ElementsAre(Requirement{.key = "a", .values = {"b"}}));
  EXPECT_EQ(pod.exit_code, 3);
  EXPECT_EQ(pod.unscheduled_message, "m");
}

TEST(DecodePod, OnlyAKubeletsReportSaysThatAPodHasStopped) {
  const std::pair<std::string, bool> statuses[] = {
      // From a controller that has given up on the pod.
      {"'containerStatuses':[{'state':{'running':{}}}]", false},
      {"'containerStatuses':[{'state':{'waiting':{}}}]", false},
      {"'conditions':[{'type':'DisruptionTarget','reason':'DeletionByPodGC'}]", false},
      {"'reason':'NodeLost'", false},
      {"'containerStatuses':[{'state':{'terminated':{}}}],"
       "'initContainerStatuses':[{'state':{'running':{}}}]",
       false},
      // From a kubelet: all have ended; an init container failed; it rejected the pod.
      {"'containerStatuses':[{'state':{'terminated':{}}}]", true},
      {"'containerStatuses':[{'state':{'waiting':{}}}],"
       "'conditions':[{'type':'ContainersReady','reason':'PodFailed'}]",
       true},
      {"'reason':'OutOfcpu'", true}};
  for (const auto& [status, stopped] : statuses) {
    const std::string pod = "{'spec':{'nodeName':'n1'},'status':{'phase':'Failed'," + status + "}}";
    EXPECT_EQ(DecodePod(Json(pod)).Stopped(), stopped) << status;
  }
}

TEST(DecodePod, ReadsWhetherTheAgentFoundNri) {
  for (const std::string message : {"no NRI", ""}) {
    const Pod pod = DecodePod(
        Json("{'status':{'initContainerStatuses':[{'name':'find-nri','state':{'terminated':{"
             "'message':'" +
             message + "'}}}]}}"));
    EXPECT_EQ(pod.found_no_nri, !message.empty());
  }
}

TEST(Decode, ReadsNodesAndStorage) {
  EXPECT_EQ(DecodeNode(Json(R"({'metadata':{'name':'n1'},
      'spec':{'unschedulable':true,'taints':[{'key':'k','effect':'NoExecute'}]},
      'status':{'allocatable':{'cpu':'8'},'addresses':[{'address':'h'}],
       'conditions':[{'type':'Ready','status':'True'},{'type':'DiskPressure','status':'False'}]}})")),
            (Node{.name = "n1",
                  .taints = {{"k", "", "NoExecute"}},
                  .allocatable = {{"cpu", Quantity::Whole(8)}},
                  .addresses = {"h"},
                  .cordoned = true,
                  .ready = true}));
  const Claim claim = DecodeClaim(Json(R"({'status':{'phase':'Bound'},'spec':{'volumeName':'v',
      'storageClassName':'fast','resources':{'requests':{'storage':'1Ki'}}}})"));
  EXPECT_TRUE(claim.bound && claim.storage_class == "fast" && claim.size == Quantity::Whole(1024));
  EXPECT_FALSE(DecodeClaim(Json("{'spec':{'volumeName':'v'}}")).bound);
  EXPECT_EQ(DecodeVolume(Json("{'spec':{'claimRef':{'namespace':'n','name':'c'}}}")).claim, "n/c");
  const StorageClass local = DecodeStorageClass(Json(R"({'volumeBindingMode':'WaitForFirstConsumer',
      'allowedTopologies':[{'matchLabelExpressions':[{'key':'z','values':['a']}]}]})"));
  EXPECT_TRUE(local.waits_for_first_consumer);
  EXPECT_EQ(local.allowed_topologies.value().at(0).expressions.at(0).key, "z");
}

TEST(Decode, NeverThrowsWhateverAFieldHolds) {
  const json whole = Json(kPod);
  const json leaves = whole.flatten();
  const json others = Json("[null,true,-1,1e300,18446744073709551615,'x',[],[[]],{},{'a':[1]}]");
  for (const auto& leaf : leaves.items()) {
    for (json::json_pointer at(leaf.key()); !at.empty(); at = at.parent_pointer()) {
      json damaged = whole;
      for (const json& other : others) {
        damaged[at] = other;
        EXPECT_NO_THROW((DecodePod(damaged), DecodeNode(damaged), DecodeClaim(damaged),
                         DecodeVolume(damaged), DecodeStorageClass(damaged)))
            << at.to_string();
      }
    }
  }
}

TEST(ParseJson, LimitsNestingButNotBracketsInText) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(ParseJson(nested(200)));
  EXPECT_THAT(ParseJson(nested(201)).error(), HasSubstr("deeper than 200"));
  EXPECT_FALSE(ParseJson(R"(["\\",)" + nested(1'000'000) + "]"));
  EXPECT_TRUE(ParseJson(R"("\")" + nested(300) + "\""));
  EXPECT_FALSE(ParseJson("1e999"));
}

TEST(ParseJson, ReadsWhateverDumpJsonWrites) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::string dumped = DumpJson({{bytes, bytes}});
    RC_ASSERT(DumpJson(ParseJson(dumped).value()) == dumped);
    RC_ASSERT(!ParseJson(dumped.substr(0, *rc::gen::inRange<std::size_t>(0, dumped.size()))));
  }));
}

TEST(DecodeResourceClaim, NamesWhatBerthCannotHonour) {
  const std::pair<const char*, const char*> cases[] = {
      {"'requests':[{'exactly':{'count':2,'allocationMode':'ExactCount','adminAccess':false}}]",
       ""},
      {"'requests':[{'firstAvailable':[{'name':'a'}]}]", "firstAvailable"},
      {"'requests':[{'exactly':{'adminAccess':true}}]", "adminAccess"},
      {"'requests':[{'exactly':{'tolerations':[{'key':'a'}]}}]", "tolerations"},
      {"'requests':[{'exactly':{'capacity':{'requests':{'a':'1'}}}}]", "capacity"},
      {"'requests':[{'exactly':{'allocationMode':'Some'}}]", "allocationMode: Some"},
      {"'constraints':[{'distinctAttribute':'a/b'}]", "distinctAttribute"},
      {"'ofALaterRelease':1", "ofALaterRelease"}};
  for (const auto& [devices, field] : cases) {
    const json claim = Json(std::string("{'spec':{'devices':{") + devices + "}}}");
    EXPECT_EQ(DecodeResourceClaim(claim).unsupported, field);
  }
}

TEST(DecodeResourceSlice, QualifiesNamesAndMarksWhatBerthCannotAllocate) {
  const ResourceSlice slice = DecodeResourceSlice(Json(R"({'spec':{'driver':'d','devices':[
      {'attributes':{'id':{'int':0},'e/up':{'bool':false}},'capacity':{'memory':{'value':'1Ki'}}},
      {'taints':[{'effect':'NoSchedule'}]},{'consumesCounters':[{'counterSet':'a'}]}]}})"));
  const Device& plain = slice.devices.at(0);
  EXPECT_EQ(plain.attributes.at("d/id"), Attribute(std::int64_t{0}));
  EXPECT_EQ(plain.attributes.at("e/up"), Attribute(false));
  EXPECT_EQ(plain.capacity.at("d/memory"), Quantity::Whole(1024));
  EXPECT_EQ(plain.unusable, "");
  EXPECT_EQ(slice.devices.at(1).unusable, "taints");
  EXPECT_EQ(slice.devices.at(2).unusable, "consumesCounters");
}

TEST(DecodePod, InfersTheFeaturesThatItsNodeMustDeclare) {
  const auto features = [](const std::string& spec) {
    return DecodePod(Json("{'spec':{" + spec + "}}")).node_features;
  };
  using Features = std::vector<std::string_view>;
  EXPECT_EQ(features("'hostNetwork':true,'containers':[{'volumeMounts':[{'name':'v'}]}]"),
            Features());
  EXPECT_EQ(features("'hostNetwork':true,'hostUsers':false"),
            Features{"UserNamespacesHostNetworkSupport"});
  EXPECT_EQ(
      features("'initContainers':[{'restartPolicyRules':[{'action':'RestartAllContainers'}]}],"
               "'containers':[{'volumeMounts':[{'bindMountOptions':['noexec']}]}]"),
      (Features{"RestartAllContainersOnContainerExits", "VolumeBindMountOptions"}));
}

TEST(DecodeDeviceTaintRule, TaintsWhatItSelectsUnlessItHasNoEffect) {
  const auto taints = [](const std::string& spec) {
    return DecodeDeviceTaintRule(Json("{'spec':{" + spec + "}}")).Taints({"d", "n1", "gpu-0"});
  };
  const std::string taint = "'taint':{'effect':'NoSchedule'}";
  EXPECT_TRUE(taints("'deviceSelector':{}," + taint));
  EXPECT_TRUE(taints("'deviceSelector':{'driver':'d','pool':'n1','device':'gpu-0'}," + taint));
  EXPECT_FALSE(taints("'deviceSelector':{'device':'gpu-1'}," + taint));
  EXPECT_FALSE(taints("'deviceSelector':{},'taint':{'effect':'None'}"));
  EXPECT_FALSE(taints(taint));
}

}  // namespace
}  // namespace berth::kube
