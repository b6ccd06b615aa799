// Gives the same random Nodes and pods to Berth's filters and to the real kube-scheduler.

#include "bridge/kube/codec.h"
#include "e2e/placement/fixture.h"
#include "e2e/support/comparison.h"
#include "scheduler/placement/placement.h"

namespace berth::e2e {
namespace {

constexpr int kRounds = 4;
constexpr int kNodes = 10;
constexpr int kResidents = 16;
constexpr int kProbes = 150;
constexpr int kVolumes = 6;
constexpr const char* kZone = "topology.kubernetes.io/zone";

class Generator : Dice {
 public:
  Generator(unsigned seed, Words namespaces) : Dice(seed), namespaces_(std::move(namespaces)) {}

  json Node(int index) {
    json node = {{"apiVersion", "v1"}, {"kind", "Node"}, {"metadata", {{"name", NodeName(index)}}}};
    json& labels = node["metadata"]["labels"] = {{"random", "yes"}, {kHost, NodeName(index)}};
    if (Chance(90)) labels[kZone] = Zone();
    if (Chance(70)) labels["cores"] = Pick({"4", "16", "64", "many"});
    if (Chance(10)) node["spec"]["unschedulable"] = true;
    if (Chance(30)) {
      node["spec"]["taints"] =
          List({{"key", Pick({"a", "b"})}, {"value", Pick({"x", ""})}, {"effect", Effect()}});
    }
    json& room = node["status"]["allocatable"] = {{"cpu", Pick({"1500m", "4", "8"})},
                                                  {"memory", Pick({"2Gi", "4G", "16Gi"})},
                                                  {"pods", Pick({"3", "110", "110"})}};
    if (Chance(50)) room["example.com/fpga"] = Pick({"1", "2"});
    node["status"]["conditions"] = List({{"type", "Ready"}, {"status", "True"}});
    return node;
  }

  json Resident(const std::string& name) {
    json pod = BasicPod(name);
    pod["spec"]["nodeName"] = NodeName(Below(kNodes));
    if (Chance(15)) Required(pod, "podAntiAffinity") = List(PodTerm());
    if (Chance(20)) pod["metadata"]["labels"]["terminating"] = "yes";
    return pod;
  }

  json Probe(const std::string& name) {
    json pod = BasicPod(name);
    json& spec = pod["spec"];
    if (Chance(15)) spec["nodeSelector"][kZone] = Zone();
    if (Chance(30)) Required(pod, "nodeAffinity")["nodeSelectorTerms"] = Some(&Generator::NodeTerm);
    if (Chance(50)) spec["tolerations"] = Some(&Generator::Toleration);
    if (Chance(25)) Required(pod, "podAffinity") = Some(&Generator::PodTerm);
    if (Chance(25)) Required(pod, "podAntiAffinity") = Some(&Generator::PodTerm);
    for (const char* key : {kZone, kHost}) {
      if (Chance(20)) spec["topologySpreadConstraints"].push_back(Spread(key));
    }
    for (const char* volume : {"first", "second"}) {
      if (pod["metadata"]["namespace"] != namespaces_[0] || !Chance(20)) continue;
      const std::string claim = "claim-" + std::to_string(Below(kVolumes + 1));
      if (Contains(spec.dump(), claim)) continue;
      spec["volumes"].push_back(
          {{"name", volume}, {"persistentVolumeClaim", {{"claimName", claim}}}});
    }
    return pod;
  }

 private:
  static std::string NodeName(int index) { return "random-" + std::to_string(index); }

  static json& Required(json& pod, const char* kind) {
    return pod["spec"]["affinity"][kind]["requiredDuringSchedulingIgnoredDuringExecution"];
  }

  std::string Zone() { return Pick({"a", "b", "c"}); }
  std::string App() { return Pick({"web", "db", "cache"}); }
  std::string Effect() { return Pick({"NoSchedule", "NoExecute", "PreferNoSchedule"}); }

  json Some(json (Generator::*make)()) {
    json items = List((this->*make)());
    if (Chance(30)) items.push_back((this->*make)());
    return items;
  }

  json Container(const char* name) {
    json container = {{"name", name}, {"image", "busybox:stable"}};
    container["resources"]["requests"] = {{"cpu", Pick({"0", "100m", "0.5", "1", "2"})},
                                          {"memory", Pick({"64Mi", "1e9", "1Gi", "2Gi"})}};
    return container;
  }

  json BasicPod(const std::string& name) {
    json pod = {{"apiVersion", "v1"}, {"kind", "Pod"}};
    pod["metadata"] = {{"name", name}, {"namespace", namespaces_[Chance(75) ? 0 : 1]}};
    pod["metadata"]["labels"] = {{"app", App()}, {"revision", Pick({"1", "2"})}};
    json main = Container("main");
    if (Chance(15)) main["resources"]["limits"]["example.com/fpga"] = 1;
    if (Chance(25)) {
      main["ports"] = List({{"containerPort", 80},
                            {"hostPort", 80},
                            {"protocol", Pick({"TCP", "TCP", "UDP"})},
                            {"hostIP", Pick({"", "0.0.0.0", "10.0.0.1", "10.0.0.2"})}});
    }
    pod["spec"]["containers"] = List(main);
    for (const char* init : {"init-1", "init-2"}) {
      if (!Chance(15)) continue;
      pod["spec"]["initContainers"].push_back(Container(init));
      if (Chance(50)) pod["spec"]["initContainers"].back()["restartPolicy"] = "Always";
    }
    return pod;
  }

  json NodeTerm() {
    if (Chance(10)) {
      return {{"matchFields", List({{"key", "metadata.name"},
                                    {"operator", Pick({"In", "NotIn"})},
                                    {"values", List(NodeName(Below(kNodes)))}})}};
    }
    return {{"matchExpressions", Some(&Generator::NodeRequirement)}};
  }

  json NodeRequirement() {
    const std::string op = Pick({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
    if (op.ends_with("In")) {
      return {{"key", kZone}, {"operator", op}, {"values", json::array({Zone(), Zone()})}};
    }
    json requirement = {{"key", "cores"}, {"operator", op}};
    if (op.ends_with('t') && op.size() == 2) requirement["values"] = List(Pick({"4", "16", "20"}));
    return requirement;
  }

  json Toleration() {
    json toleration = {{"key", Pick({"a", "b", "", "node.kubernetes.io/unschedulable"})}};
    if (toleration["key"] == "" || Chance(50)) {
      toleration["operator"] = "Exists";
    } else {
      toleration["value"] = Pick({"x", ""});
    }
    if (Chance(40)) toleration["effect"] = Effect();
    return toleration;
  }

  json PodSelector() {
    if (Chance(10)) return Chance(50) ? json::object() : json();
    if (Chance(70)) return {{"matchLabels", {{"app", App()}}}};
    return {{"matchExpressions",
             List({{"key", "app"}, {"operator", "NotIn"}, {"values", List(App())}})}};
  }

  json PodTerm() {
    json term = {{"labelSelector", PodSelector()}, {"topologyKey", Pick({kZone, kHost})}};
    if (Chance(20)) term["namespaces"] = List(namespaces_[Below(2)]);
    if (Chance(20)) term["namespaceSelector"] = json::object();
    if (Chance(15)) term["namespaceSelector"] = {{"matchLabels", {{"team", "other"}}}};
    if (!term["labelSelector"].is_null() && Chance(20)) {
      term[Pick({"matchLabelKeys", "mismatchLabelKeys"})] = List("revision");
    }
    return term;
  }

  json Spread(const char* key) {
    json spread = {{"topologyKey", key},
                   {"maxSkew", 1 + Below(2)},
                   {"labelSelector", PodSelector()},
                   {"whenUnsatisfiable", "DoNotSchedule"},
                   {"nodeAffinityPolicy", Pick({"Honor", "Ignore"})},
                   {"nodeTaintsPolicy", Pick({"Honor", "Ignore"})}};
    if (Chance(20)) {
      spread["minDomains"] = 2 + Below(3);
    } else if (Chance(10)) {
      spread["whenUnsatisfiable"] = "ScheduleAnyway";
    }
    if (!spread["labelSelector"].is_null() && Chance(25))
      spread["matchLabelKeys"] = List("revision");
    return spread;
  }

  Words namespaces_;
};

class Differential : public ClusterTest {
 protected:
  void RemoveRandomObjects() const {
    for (const std::string& ns : {Namespace(), other_}) {
      Exec({"kubectl", "delete", "--raw",
            "/api/v1/namespaces/" + ns + "/pods?gracePeriodSeconds=0"});
    }
    Exec({"kubectl", "delete", "--raw", "/api/v1/nodes?labelSelector=random"});
  }

  // Claims 0 and 1 are bound, 2 to 4 wait for a static volume, 5 for a provisioner; 6 is absent.
  void MakeVolumes() {
    Defer([] { Exec({"kubectl", "delete", "--wait=false", "pv,storageclass", "-l", "random"}); });
    const auto object = [&](const char* version, const char* kind, const std::string& name) {
      json made = {{"apiVersion", version}, {"kind", kind}};
      made["metadata"] = {{"name", name}, {"labels", {{"random", "yes"}}}};
      return made;
    };
    const std::string fixed = Namespace() + "-static";
    const std::string made = Namespace() + "-provisioned";
    json items = json::array();
    for (const std::string& name : {fixed, made}) {
      json& it = items.emplace_back(object("storage.k8s.io/v1", "StorageClass", name));
      it["provisioner"] = name == fixed ? "kubernetes.io/no-provisioner" : "example.com/disks";
      it["volumeBindingMode"] = "WaitForFirstConsumer";
      it["allowedTopologies"] =
          List({{"matchLabelExpressions", List({{"key", kZone}, {"values", List("b")}})}});
    }
    for (int i = 0; i < kVolumes; ++i) {
      const std::string name = "claim-" + std::to_string(i);
      json volume = object("v1", "PersistentVolume", Namespace() + "-" + std::to_string(i));
      const json common = {{"accessModes", List("ReadWriteOnce")}, {"storageClassName", fixed}};
      volume["spec"] = common;
      volume["spec"]["hostPath"]["path"] = "/run/volume";
      volume["spec"]["capacity"]["storage"] = i + 1;
      const std::string zone(1, "abc"[i % 3]);
      if (i == 0) {
        volume["metadata"]["labels"][kZone] = "a__c";
      } else {
        const json in_zone = {{"key", kZone}, {"operator", "In"}, {"values", List(zone)}};
        volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"] =
            List({{"matchExpressions", List(in_zone)}});
      }
      if (i < 2) volume["spec"]["claimRef"] = {{"namespace", Namespace()}, {"name", name}};
      json claim = object("v1", "PersistentVolumeClaim", name);
      claim["metadata"]["namespace"] = Namespace();
      claim["spec"] = common;
      claim["spec"]["resources"]["requests"]["storage"] = i + 1;
      if (i < 2) claim["spec"]["volumeName"] = volume["metadata"]["name"];
      if (i == 5) claim["spec"]["storageClassName"] = made;
      items.push_back(volume);
      items.push_back(claim);
    }
    CreateAll(items);
    Await("the volumes to settle", [&] {
      const std::string all =
          Kubectl({"get", "pv,pvc", "-l", "random", "-o", "jsonpath={..phase}"});
      return all.starts_with("Bound Bound Available Available Available Available Bound Bound");
    });
  }

  void MakeCluster(Generator& generator) const {
    json items = json::array();
    for (int i = 0; i < kNodes; ++i) items.push_back(generator.Node(i));
    for (int i = 0; i < kResidents; ++i)
      items.push_back(generator.Resident("r" + std::to_string(i)));
    for (int i = 0; i < kProbes; ++i) items.push_back(generator.Probe("p" + std::to_string(i)));
    CreateAll(items);
    Exec({"kubectl", "taint", "nodes", "-l", "random", "node.kubernetes.io/not-ready-"});
    Kubectl({"delete", "pods", "--wait=false", "-l", "terminating"});
  }

  // Returns the names of the Nodes, each of which is also a Slurm node.
  static Names Load(Placement& placement) {
    Names names;
    std::vector<SlurmNode> slurm;
    for (const json& it : Items("/api/v1/nodes")) {
      placement.SetNode(kube::DecodeNode(it));
      slurm.push_back({.name = *names.insert(kube::DecodeNode(it).name).first});
    }
    placement.SetSlurmNodes(slurm);
    for (const json& it : Items("/api/v1/pods")) {
      placement.SetPod(std::make_shared<berth::Pod>(kube::DecodePod(it)));
    }
    for (const json& it : Items("/api/v1/namespaces"))
      placement.SetNamespace(kube::DecodeNamespace(it));
    for (const json& it : Items("/api/v1/persistentvolumes"))
      placement.SetVolume(kube::DecodeVolume(it));
    for (const json& it : Items("/api/v1/persistentvolumeclaims"))
      placement.SetClaim(kube::DecodeClaim(it));
    for (const json& it : Items("/apis/storage.k8s.io/v1/storageclasses")) {
      placement.SetStorageClass(kube::DecodeStorageClass(it));
    }
    return names;
  }

  json AwaitVerdicts() const {
    json probes;
    Await("kube-scheduler to judge every pod", [&] {
      probes = Items("/api/v1/pods?labelSelector=revision&fieldSelector=spec.nodeName%3D");
      return std::all_of(probes.begin(), probes.end(), [](const json& it) {
        return !kube::DecodePod(it).unscheduled_message.empty();
      });
    });
    return probes;
  }

  std::string other_;
};

// "2 Insufficient cpu" and the like, from "1/3 nodes are available: 2 Insufficient cpu, ...".
Words ClausesOf(const std::string& summary) {
  if (summary.empty()) return {};
  const std::size_t start = summary.find(':') + 1;
  Words clauses = Split(summary.substr(start, summary.size() - start - 1), ',');
  for (std::string& clause : clauses) clause.erase(0, 1);
  return clauses;
}

TEST_F(Differential, BerthAndKubeSchedulerAgreeOnWhichNodesAreFeasible) {
  other_ = NewNamespace({"team=other"});
  MakeVolumes();
  // It would taint and then empty these Nodes, which have no kubelet.
  Kill("controller-manager");
  Defer([this] { RemoveRandomObjects(); });
  Extender extender;

  std::size_t pairs = 0;
  std::size_t feasible_pairs = 0;
  std::string reasons;
  for (unsigned seed = 1; seed <= kRounds; ++seed) {
    Generator generator(seed, {Namespace(), other_});
    MakeCluster(generator);
    Start("kube-scheduler", extender.SchedulerConfig());
    const json probes = AwaitVerdicts();
    ASSERT_EQ(probes.size(), kProbes);
    const Config config;
    Placement placement(config);
    const Names nodes = Load(placement);

    for (const json& probe : probes) {
      const auto pod = std::make_shared<const berth::Pod>(kube::DecodePod(probe));
      const Feasibility ours = placement.Evaluate({pod}, {}, {}, /*heed_unsettled=*/false);
      SCOPED_TRACE("seed " + std::to_string(seed) + ": " + probe["spec"].dump() +
                   "\nBerth: " + ours.summary + "\nkube-scheduler: " + pod->unscheduled_message);
      Names feasible = nodes;
      for (const std::string& node : ours.excluded) feasible.erase(node);
      EXPECT_EQ(feasible, extender.FeasibleFor(pod->uid.value));
      for (const std::string& node : nodes) {
        EXPECT_EQ(placement.Check(*pod, {}, node).verdict != Fit::Verdict::kNo,
                  feasible.contains(node));
      }
      pairs += nodes.size();
      feasible_pairs += feasible.size();
      reasons += ours.summary;

      // Berth names the taint, and has no shortcut for a pod that lists its Nodes by name.
      if (Contains(probe["spec"].dump(), "matchFields")) continue;
      for (const std::string& clause : ClausesOf(ours.summary)) {
        if (Contains(clause, "taint") || Contains(clause, "more reason")) continue;
        EXPECT_THAT(pod->unscheduled_message, testing::HasSubstr(clause));
      }
    }
    Kill("kube-scheduler");
    RemoveRandomObjects();
  }

  // Agreement means little unless both answers are common and every filter had its say.
  std::cout << feasible_pairs << " of " << pairs << " pairs of a pod and a Node were feasible\n";
  EXPECT_GT(feasible_pairs, pairs / 10);
  EXPECT_LT(feasible_pairs, pairs * 9 / 10);
  for (const char* reason :
       {"unschedulable", "taint", "node affinity/selector", "free ports", "Insufficient cpu",
        "Insufficient memory", "Insufficient example.com/fpga", "Too many pods", "not found",
        "PersistentVolume's node affinity", "volume zone", "persistent volumes to bind",
        "spread constraints,", "missing required label", "match pod affinity",
        "match pod anti-affinity", "existing pods anti-affinity"}) {
    EXPECT_TRUE(Contains(reasons, reason)) << reason;
  }
}

}  // namespace
}  // namespace berth::e2e
