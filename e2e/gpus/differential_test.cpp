// Gives the same random slices and claims to Berth and to the real kube-scheduler.

#include <gmock/gmock.h>

#include "bridge/kube/codec.h"
#include "e2e/support/comparison.h"
#include "scheduler/placement/placement.h"

namespace berth::e2e {
namespace {

constexpr int kNodes = 8;
constexpr int kHeld = 10;
constexpr int kProbes = 150;
constexpr const char* kResources = "/apis/resource.k8s.io/v1/";
constexpr const char* kGpus = "gpu.nvidia.com";
constexpr const char* kNics = "nic.example.com";

// Slurm counts the GPUs, and not the cards. No selector here can fail, and no request for all
// devices has a constraint. Where either goes wrong on one Node, kube-scheduler gives up on every
// Node, and Berth only on that one.
class DeviceGenerator : Dice {
 public:
  DeviceGenerator(unsigned seed, std::string ns) : Dice(seed), namespace_(std::move(ns)) {
    Add("DeviceClass", kNics)["spec"]["selectors"] =
        List(Cel("device.driver == 'nic.example.com'"));
    for (int i = 0; i < kNodes; ++i) AddNode("random-" + std::to_string(i));
    AddSlice(kNics, "rack", 2)["nodeSelector"]["nodeSelectorTerms"] = List(
        {{"matchExpressions", List({{"key", "rack"}, {"operator", "In"}, {"values", List("a")}})}});
    for (int i = 0; i < kHeld; ++i) AddHeldClaim("held-" + std::to_string(i));
    for (int i = 0; i < kProbes; ++i) AddProbe("p" + std::to_string(i));
  }

  json objects = json::array();
  std::map<std::string, json> statuses;  // Of the claims that somebody else has, by name.

 private:
  static json Cel(const std::string& text) { return {{"cel", {{"expression", text}}}}; }

  json& Add(const std::string& kind, const std::string& name) {
    const bool is_core = kind == "Node" || kind == "Pod";
    json& object = objects.emplace_back(
        json{{"apiVersion", is_core ? "v1" : "resource.k8s.io/v1"}, {"kind", kind}});
    object["metadata"] = {{"name", name}, {"labels", {{"random", "yes"}}}};
    if (kind == "Pod" || kind == "ResourceClaim") object["metadata"]["namespace"] = namespace_;
    return object;
  }

  void AddNode(const std::string& name) {
    json& node = Add("Node", name);
    node["metadata"]["labels"]["rack"] = Pick({"a", "b"});
    node["status"]["allocatable"] = {{"cpu", "8"}, {"memory", "8Gi"}, {"pods", "110"}};
    node["status"]["conditions"] = List({{"type", "Ready"}, {"status", "True"}});
    for (const char* driver : {kGpus, kNics}) {
      if (Chance(85)) AddSlice(driver, name, 1 + Below(4))["nodeName"] = name;
    }
  }

  json& AddSlice(const std::string& driver, const std::string& pool, int size) {
    json& spec = Add("ResourceSlice", pool + "." + driver)["spec"];
    spec = {{"driver", driver},
            {"pool", {{"name", pool}, {"generation", 1}, {"resourceSliceCount", 1}}}};
    for (int i = 0; i < size; ++i) {
      json device = {{"name", driver.substr(0, 3) + "-" + std::to_string(i)}};
      json& attributes = device["attributes"];
      attributes["type"]["string"] = driver.substr(0, 3);
      attributes["resource.kubernetes.io/pciBusID"]["string"] = std::to_string(i);
      attributes["model"]["string"] = Pick({"Alpha 100", "alpha-200", "Beta"});
      attributes["speed"]["int"] = 100 * Below(4);
      if (Chance(60)) attributes["fast"]["bool"] = Chance(70);
      if (Chance(85)) attributes["example.com/numa"]["int"] = Below(2);
      device["capacity"]["memory"]["value"] = Pick({"16Gi", "40G", "81920Mi"});
      spec["devices"].push_back(device);
      unheld_.push_back(
          {{"request", "r"}, {"driver", driver}, {"pool", pool}, {"device", device["name"]}});
    }
    return spec;
  }

  void AddHeldClaim(const std::string& name) {
    const auto device = unheld_.begin() + Below(unheld_.size());
    Add("ResourceClaim", name)["spec"]["devices"]["requests"] =
        List({{"name", "r"}, {"exactly", {{"deviceClassName", device->at("driver")}}}});
    statuses[name]["allocation"]["devices"]["results"] = List(*device);
    statuses[name]["reservedFor"] =
        List({{"apiGroup", "example.com"}, {"resource", "things"}, {"name", name}, {"uid", name}});
    unheld_.erase(device);
  }

  std::string Condition(const std::string& driver, int depth) {
    if (depth > 0 && Chance(50)) {
      const std::string left = Condition(driver, depth - 1);
      const std::string joint = Pick({" && ", " || ", " || !"});
      return "(" + left + joint + "(" + Condition(driver, depth - 1) + "))";
    }
    std::string text =
        Pick({"@.speed >= 200", "@['speed'] < 300", "@.speed in [0, 300]", "@.model != \"Beta\"",
              "@.model.lowerAscii().startsWith('alpha')", "@.model.contains('00')",
              "@.model.matches('^[A-Z].*a( [0-9]+)?$')", "has(@.fast) && @.fast",
              "(@.fast == false || !('fast' in @))", "!has(device.attributes['absent.com'].x)",
              "#.memory.compareTo(quantity('80Gi')) >= 0", "#.memory.isLessThan(quantity('40Gi'))",
              "#.memory.isGreaterThan(quantity('17G'))"});
    for (std::size_t at = 0; (at = text.find_first_of("@#")) != text.npos;) {
      text.replace(at, 1,
                   (text[at] == '@' ? "device.attributes['" : "device.capacity['") + driver + "']");
    }
    return text;
  }

  void AddClaim(const std::string& name) {
    json devices;
    const bool constrained = Chance(35);
    for (int i = Chance(30) ? 2 : 1; i > 0; --i) {
      const std::string driver = Pick({kGpus, kNics});
      json exactly = {{"deviceClassName", driver}};
      if (Chance(60)) exactly["selectors"] = List(Cel(Condition(driver, 2)));
      if (driver == kNics && !constrained && Chance(20)) {
        exactly["allocationMode"] = "All";
      } else if (Chance(30)) {
        exactly["count"] = 2;
      }
      devices["requests"].push_back({{"name", "r" + std::to_string(i)}, {"exactly", exactly}});
    }
    if (constrained) {
      devices["constraints"] = List({{"matchAttribute", "example.com/numa"}});
      if (Chance(30)) devices["constraints"][0]["requests"] = List("r1");
    }
    Add("ResourceClaim", name)["spec"]["devices"] = devices;
  }

  void AddProbe(const std::string& name) {
    json spec = {{"containers", List({{"name", "main"}, {"image", "busybox:stable"}})},
                 {"nodeSelector", {{"random", "yes"}}}};
    for (int i = Chance(25) ? 2 : 1; i > 0; --i) {
      const std::string claim = name + "-" + std::to_string(i);
      AddClaim(claim);
      spec["resourceClaims"].push_back({{"name", claim}, {"resourceClaimName", claim}});
    }
    if (Chance(15)) spec["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = 1 + Below(2);
    Add("Pod", name)["spec"] = spec;
  }

  const std::string namespace_;
  std::vector<json> unheld_;
};

class DeviceDifferential : public ClusterTest {
 protected:
  std::string ClaimsPath() const {
    return kResources + ("namespaces/" + Namespace()) + "/resourceclaims";
  }

  void MakeCluster(unsigned seed) const {
    const DeviceGenerator generator(seed, Namespace());
    CreateAll(generator.objects);
    Exec({"kubectl", "taint", "nodes", "-l", "random", "node.kubernetes.io/not-ready-"});
    for (const auto& [name, status] : generator.statuses) {
      json claim = json::parse(ApiGet(ClaimsPath() + "/" + name)[""]);
      claim["status"] = status;
      ApiSend("PUT", ClaimsPath() + "/" + name + "/status", claim.dump());
    }
  }

  void RemoveRandomObjects() const {
    for (const std::string& path :
         {"/api/v1/namespaces/" + Namespace() + "/pods", ClaimsPath(), std::string("/api/v1/nodes"),
          kResources + std::string("resourceslices"), kResources + std::string("deviceclasses")}) {
      ApiSend("DELETE", path + "?labelSelector=random");
    }
  }

  // Returns the names of the Nodes, each of which is also a Slurm node with the GPUs it publishes.
  Names Load(Placement& placement) const {
    std::map<std::string, std::uint64_t> gpus;
    for (const json& it : Items(kResources + std::string("resourceslices"))) {
      const ResourceSlice slice = kube::DecodeResourceSlice(it);
      if (slice.driver == kGpus) gpus[slice.node] = slice.devices.size();
      placement.SetResourceSlice(slice);
    }
    for (const json& it : Items(kResources + std::string("deviceclasses")))
      placement.SetDeviceClass(kube::DecodeDeviceClass(it));
    for (const json& it : Items(ClaimsPath()))
      placement.SetResourceClaim(kube::DecodeResourceClaim(it));
    Names names;
    std::vector<SlurmNode> slurm;
    for (const json& it : Items("/api/v1/nodes")) {
      const Node node = kube::DecodeNode(it);
      placement.SetNode(node);
      names.insert(node.name);
      slurm.push_back({.name = node.name, .gres = {{"gpu", "", gpus[node.name]}}});
    }
    placement.SetSlurmNodes(slurm);
    return names;
  }

  json AwaitVerdicts() const {
    json probes;
    Await("kube-scheduler to judge every pod", [&] {
      probes = Items("/api/v1/namespaces/" + Namespace() + "/pods");
      return std::all_of(probes.begin(), probes.end(), [](const json& it) {
        return !kube::DecodePod(it).unscheduled_message.empty();
      });
    });
    return probes;
  }
};

TEST_F(DeviceDifferential, BerthAndKubeSchedulerAgreeOnWhichNodesCanServeClaims) {
  // It would taint these Nodes, which have no kubelet.
  Pause("controller-manager");
  Defer([this] { RemoveRandomObjects(); });
  Extender extender;
  const char* rounds = std::getenv("BERTH_TEST_ROUNDS");
  std::size_t pairs = 0;
  std::size_t feasible_pairs = 0;
  for (int seed = 1; seed <= (rounds ? std::stoi(rounds) : 1); ++seed) {
    MakeCluster(seed);
    Start("kube-scheduler", extender.SchedulerConfig());
    const json probes = AwaitVerdicts();
    ASSERT_EQ(probes.size(), kProbes);
    const Config config;
    Placement placement(config);
    const Names nodes = Load(placement);
    for (const json& probe : probes) {
      const auto pod = std::make_shared<const berth::Pod>(kube::DecodePod(probe));
      // With the whole node, the choice among its GPUs is Berth's, as it is kube-scheduler's.
      const Feasibility ours = placement.Evaluate({pod}, {.sharing = Sharing::kNobody}, {}, false);
      Names feasible = nodes;
      for (const std::string& node : ours.excluded) feasible.erase(node);
      EXPECT_EQ(feasible, extender.FeasibleFor(pod->uid.value))
          << "seed " << seed << ", pod " << pod->name << ": " << probe["spec"]["containers"]
          << "\nBerth: " << ours.summary << "\nkube-scheduler: " << pod->unscheduled_message << "\n"
          << ApiGet(ClaimsPath() + "/" + pod->name + "-1")["/spec"]
          << ApiGet(ClaimsPath() + "/" + pod->name + "-2")["/spec"];
      pairs += kNodes;
      feasible_pairs += feasible.size();
    }
    Kill("kube-scheduler");
    RemoveRandomObjects();
  }

  // Agreement means little unless both answers are common.
  std::cout << feasible_pairs << " of " << pairs << " pairs of a pod and a Node were feasible\n";
  EXPECT_GT(feasible_pairs, pairs / 10);
  EXPECT_LT(feasible_pairs, pairs * 9 / 10);
}

}  // namespace
}  // namespace berth::e2e
