#include "scheduler/doctor/facts.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/base64.h"
#include "bridge/kube/transport.h"
#include "bridge/policy/text.h"

namespace berth::doctor {
namespace {

using kube::Field;
using kube::ItemsOf;
using kube::TextOf;
using nlohmann::json;

bool CanSwitchUser() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  constexpr unsigned kNeeded = 1U << CAP_SETUID | 1U << CAP_SETGID;
  return geteuid() == 0 && syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & kNeeded) == kNeeded;
}

// Any answer will do: it shows that the server is there, and with `tls` that it is trusted.
Result<void> Knock(const std::string& host, const std::string& port,
                   const std::shared_ptr<kube::TlsClient>& tls) {
  const auto transport =
      kube::Transport::Open(fmt::format("{}://{}:{}", tls ? "https" : "http", host, port), tls);
  if (!transport) return Fail(transport.error());
  const kube::Request request{.path = "/healthz"};
  const auto response = (*transport)->Perform({.request = request, .silence_limit = Seconds(10)});
  if (response.status == 0) return Fail(response.Problem());
  return {};
}

// The transport takes no IPv6 address.
bool CanKnock(const std::string& host) { return host.find(':') == std::string::npos; }

struct Right {
  std::string ns;  // Empty: in the whole cluster.
  std::string group;
  std::string resource;
  std::string verbs;
  std::string name;
};

class Inspector {
 public:
  Inspector(const Config& config, kube::Client& client) : config_(config), client_(client) {
    if (config.scheduler.cluster_scope) scope_ = {""};
    if (scope_.empty()) scope_ = config.scheduler.namespaces;
    if (scope_.empty()) scope_ = {config.own_namespace};
  }

  Result<std::vector<std::string>> MissingRights() {
    std::vector<std::string> missing;
    for (const Right& right : NeededRights()) {
      const auto path = text::Split(right.resource, "/");
      for (const std::string& verb : text::Split(right.verbs)) {
        const json attributes = {
            {"namespace", right.ns}, {"group", right.group},
            {"resource", path[0]},   {"verb", verb},
            {"name", right.name},    {"subresource", path.size() > 1 ? path[1] : ""}};
        const auto review =
            Call({.method = "POST",
                  .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                  .body = kube::DumpJson({{"spec", {{"resourceAttributes", attributes}}}})});
        if (!review) return Fail(review.error());
        if (kube::IsTrue(Field(*review, "status", "allowed"))) continue;
        missing.push_back(verb + " " + right.resource +
                          (right.ns.empty() ? "" : " in " + right.ns));
      }
    }
    return missing;
  }

  Result<std::string> Leader() {
    const auto lease =
        Call({.path = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}",
                                  config_.own_namespace, config_.instance)});
    if (!lease) return Fail("no scheduler leads: " + lease.error());
    const std::string holder = TextOf(Field(*lease, "spec", "holderIdentity"));
    const Time renewed = ParseTime(TextOf(Field(*lease, "spec", "renewTime"))).value_or(Time());
    if (holder.empty()) return Fail("no scheduler holds the Lease " + config_.instance);
    // Twice the duration allows for clocks that differ.
    if (std::chrono::system_clock::now() - renewed <= 2 * config_.leader_election.lease_duration) {
      return holder;
    }
    return Fail("no scheduler has renewed the Lease since " + FormatTime(renewed));
  }

  Result<int> WebhookReplicas() {
    json target;
    const auto listed =
        List("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations?",
             [&](const json& item) {
               for (const json& hook : ItemsOf(Field(item, "webhooks"))) {
                 const std::string ns = TextOf(Field(hook, "clientConfig", "service", "namespace"));
                 const bool at_home = ns.empty() || ns == config_.own_namespace;
                 if (at_home && TextOf(Field(hook, "name")).ends_with(".berth.slurm")) {
                   target = Field(hook, "clientConfig");
                 }
               }
             });
    if (!listed) return Fail(listed.error());
    if (target.is_null()) return 0;
    const auto addresses = AddressesOf(target);
    if (!addresses) return Fail(addresses.error());
    const std::string service = TextOf(Field(target, "service", "name"));
    if (addresses->empty()) return Fail("the Service " + service + " has no ready pod");
    const auto tls = kube::TlsClient::Make(
        {.authority_pem = kube::FromBase64(TextOf(Field(target, "caBundle"))).value_or(""),
         .server_name = service.empty() ? addresses->front().first
                                        : service + "." + config_.own_namespace + ".svc"});
    if (!tls) return Fail(tls.error());
    for (const auto& [host, port] : *addresses) {
      if (!CanKnock(host)) continue;
      if (const auto answered = Knock(host, port, *tls); !answered) return Fail(answered.error());
    }
    return static_cast<int>(addresses->size());
  }

  Result<std::vector<Node>> Nodes() {
    std::vector<Node> nodes;
    return List("/api/v1/nodes?",
                [&](const json& item) { nodes.push_back(kube::DecodeNode(item)); })
        .map([&] { return std::move(nodes); });
  }

  Result<std::vector<Namespace>> Namespaces() {
    std::vector<Namespace> namespaces;
    const auto keep = [&](const json& item) {
      Namespace ns = kube::DecodeNamespace(item);
      if (config_.scheduler.cluster_scope || text::Contains(scope_, ns.name)) {
        namespaces.push_back(std::move(ns));
      }
    };
    return List("/api/v1/namespaces?", keep).map([&] { return std::move(namespaces); });
  }

  Result<std::vector<PodPtr>> Pods() {
    std::vector<PodPtr> pods;
    std::vector<std::string> in_sight = scope_;
    // slurmd's pods may be beside Berth, whether or not it may read them.
    if (!scope_[0].empty() && !text::Contains(scope_, config_.own_namespace))
      in_sight.push_back(config_.own_namespace);
    for (const std::string& ns : in_sight) {
      const auto listed = List(
          "/api/v1" + (ns.empty() ? "" : "/namespaces/" + ns) + "/pods?",
          [&](const json& item) { pods.push_back(std::make_shared<Pod>(kube::DecodePod(item))); });
      if (!listed && text::Contains(scope_, ns)) return Fail(listed.error());
    }
    return pods;
  }

  // A failure is left to the check of rights.
  template <typename T>
  std::vector<T> OfDra(const std::string& resource, T (*decode)(const json&)) {
    std::vector<T> all;
    const auto listed = List("/apis/resource.k8s.io/v1/" + resource + "?",
                             [&](const json& item) { all.push_back(decode(item)); });
    return listed ? all : std::vector<T>();
  }

 private:
  using Addresses = std::vector<std::pair<std::string, std::string>>;

  std::vector<Right> NeededRights() const {
    const std::string& home = config_.own_namespace;
    std::vector<Right> rights = {{"", "", "nodes", "list,watch"},
                                 {"", "", "namespaces", "get,list,watch"},
                                 {"", "", "persistentvolumes", "list,watch"},
                                 {"", "storage.k8s.io", "storageclasses", "list,watch"},
                                 {"", "resource.k8s.io", "deviceclasses", "list,watch"},
                                 {"", "resource.k8s.io", "devicetaintrules", "list,watch"},
                                 {"", "resource.k8s.io", "resourceslices", "list,watch"},
                                 {"", "resource.k8s.io", "resourceclaims", "list,watch"}};
    for (const std::string& ns : scope_) {
      rights.insert(rights.end(), {{ns, "", "pods", "get,list,watch"},
                                   {ns, "", "persistentvolumeclaims", "list,watch"},
                                   {ns, "batch", "jobs", "get"},
                                   {ns, "apps", "replicasets", "get"},
                                   {ns, "apps", "deployments", "get"},
                                   {ns, "apps", "statefulsets", "get"}});
      if (config_.observe) continue;
      rights.insert(rights.end(), {{ns, "", "pods/binding", "create"},
                                   {ns, "", "pods/eviction", "create"},
                                   {ns, "", "pods/status", "patch"},
                                   {ns, "", "pods/resize", "patch"},
                                   {ns, "", "pods", "delete"},
                                   {ns, "", "events", "create"},
                                   {ns, "", "persistentvolumeclaims", "patch"},
                                   {ns, "resource.k8s.io", "resourceclaims", "create,patch"},
                                   {ns, "resource.k8s.io", "resourceclaims/status", "patch"}});
    }
    if (config_.observe) return rights;
    rights.push_back({"", "", "persistentvolumes", "patch"});
    rights.push_back({"", "resource.k8s.io", "resourceclaims/binding", "patch"});
    for (const char* suffix : {"-status", "-admission"})
      rights.push_back({home, "", "configmaps", "patch", config_.instance + suffix});
    rights.push_back({home, "", "secrets", "get,patch", config_.instance + "-hold"});
    if (config_.leader_election.enabled) {
      rights.push_back({home, "coordination.k8s.io", "leases", "get,update", config_.instance});
    }
    if (config_.nodes.publish_condition) rights.push_back({"", "", "nodes/status", "patch"});
    return rights;
  }

  // A Service's pods are called one by one, so that a single bad replica shows.
  Result<Addresses> AddressesOf(const json& target) {
    if (const auto url = text::Split(TextOf(Field(target, "url")), "/"); url.size() > 1) {
      const auto colon = url[1].rfind(':');
      return Addresses{
          {url[1].substr(0, colon), colon == url[1].npos ? "443" : url[1].substr(colon + 1)}};
    }
    Addresses addresses;
    const auto keep = [&](const json& slice) {
      for (const json& endpoint : ItemsOf(Field(slice, "endpoints"))) {
        const auto hosts = kube::TextsOf(Field(endpoint, "addresses"));
        if (hosts.empty() || !kube::IsTrue(Field(endpoint, "conditions", "ready"))) continue;
        for (const json& port : ItemsOf(Field(slice, "ports"))) {
          addresses.emplace_back(hosts[0], kube::DumpJson(Field(port, "port")));
        }
      }
    };
    const std::string path = fmt::format(
        "/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices?labelSelector={}&",
        config_.own_namespace,
        kube::Escape("kubernetes.io/service-name=" + TextOf(Field(target, "service", "name"))));
    return List(path, keep).map([&] { return std::move(addresses); });
  }

  Result<json> Call(const kube::Request& request) {
    const kube::Response response = client_.Send(request);
    if (!response.Ok()) return Fail(response.Problem());
    return kube::ParseJson(response.body);
  }

  // `path` ends ready for one more query parameter.
  Result<void> List(const std::string& path, const std::function<void(const json&)>& on_item) {
    std::string next;
    do {
      const auto page = Call({.path = path + "limit=500&continue=" + kube::Escape(next)});
      if (!page) return Fail(page.error());
      for (const json& item : ItemsOf(Field(*page, "items"))) on_item(item);
      next = TextOf(Field(*page, "metadata", "continue"));
    } while (!next.empty());
    return {};
  }

  const Config& config_;
  kube::Client& client_;
  std::vector<std::string> scope_;  // One empty name stands for the whole cluster.
};

}  // namespace

Facts Gather(const Config& config, kube::Client& client, slurm::Slurm& slurm,
             const std::string& user) {
  Facts facts{.built_for = slurm::BuiltFor(),
              .features_lacking = slurm::FeaturesLacking(),
              .can_switch_user = CanSwitchUser(),
              .settings = slurm.ReadSettings()};
  facts.slurm_nodes = facts.settings.and_then([&](const auto&) { return slurm.ListNodes(); });
  facts.user = user;
  facts.look_up = [&slurm](const PosixName& name) { return slurm.LookUp(name); };
  facts.user_is_known = slurm.LookUp({user}).has_value();
  facts.now = std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
  if (facts.slurm_nodes)
    facts.trials = RunTrials(config, *facts.settings, *facts.slurm_nodes, user, slurm);
  for (const std::string& endpoint : config.placeholder.hold_endpoints) {
    const auto colon = endpoint.rfind(':');
    if (!CanKnock(endpoint.substr(0, colon))) continue;
    const auto answered = Knock(endpoint.substr(0, colon), endpoint.substr(colon + 1), nullptr);
    if (!answered) facts.hold_problems.push_back(answered.error());
  }

  Inspector inspector(config, client);
  auto missing = inspector.MissingRights();
  if (!missing) {
    facts.kubernetes_problem = missing.error();
    facts.nodes = Fail(missing.error());
    facts.namespaces = Fail(missing.error());
    return facts;
  }
  facts.missing_rights = std::move(*missing);
  facts.leader = inspector.Leader();
  facts.webhook_replicas = inspector.WebhookReplicas();
  facts.nodes = inspector.Nodes();
  facts.namespaces = inspector.Namespaces();
  facts.pods = inspector.Pods();
  facts.device_classes = inspector.OfDra("deviceclasses", kube::DecodeDeviceClass);
  facts.slices = inspector.OfDra("resourceslices", kube::DecodeResourceSlice);
  facts.claims = inspector.OfDra("resourceclaims", kube::DecodeResourceClaim);
  return facts;
}

}  // namespace berth::doctor
