#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"
#include "bridge/model/annotations.h"

namespace berth::kube {
namespace {

using nlohmann::json;

constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";

void Add(Resources& sum, const Resources& more) {
  for (const auto& [name, amount] : more) sum[name] += amount;
}

void Raise(Resources& peak, const Resources& other) {
  for (const auto& [name, amount] : other) peak[name] = std::max(peak[name], amount);
}

const json& FindBy(const json& list, const char* key, std::string_view value) {
  for (const json& item : ItemsOf(list)) {
    if (TextOf(Field(item, key)) == value) return item;
  }
  return ItemsOf(json());
}

// During a resize a container counts as the larger of what it asks for and what it holds.
Resources RunningRequests(const json& container, const json& statuses, bool resize_infeasible) {
  const json& status = FindBy(statuses, "name", TextOf(Field(container, "name")));
  if (!Field(status, "resources").is_object()) return DeclaredRequests(container);
  Resources requests = resize_infeasible ? Resources() : DeclaredRequests(container);
  Raise(requests, ResourcesOf(Field(status, "resources", "requests")));
  Raise(requests, ResourcesOf(Field(status, "allocatedResources")));
  return requests;
}

bool IsResizeInfeasible(const json& status) {
  const json& resize = FindBy(Field(status, "conditions"), "type", "PodResizePending");
  return TextOf(Field(resize, "reason")) == "Infeasible";
}

Resources ContainerRequests(const json& spec, const json& status) {
  const bool infeasible = IsResizeInfeasible(status);
  Resources running;
  Resources peak;
  for (const json& container : ItemsOf(Field(spec, "initContainers"))) {
    if (IsSidecar(container)) {
      Add(running, RunningRequests(container, Field(status, "initContainerStatuses"), infeasible));
      continue;
    }
    Resources with_earlier_sidecars = DeclaredRequests(container);
    Add(with_earlier_sidecars, running);
    Raise(peak, with_earlier_sidecars);
  }
  for (const json& container : ItemsOf(Field(spec, "containers"))) {
    Add(running, RunningRequests(container, Field(status, "containerStatuses"), infeasible));
  }
  Raise(peak, running);
  return peak;
}

// Follows PodRequests in k8s.io/component-helpers, with the API server's defaults. No overhead.
Resources WorkloadRequests(const json& spec, const json& status) {
  Resources requests = ContainerRequests(spec, status);
  const Resources explicit_requests = ResourcesOf(Field(spec, "resources", "requests"));
  Resources whole = DeclaredRequests(spec);
  // A whole pod that is being resized counts as a container does.
  if (!explicit_requests.empty() && Field(status, "resources").is_object()) {
    if (IsResizeInfeasible(status)) whole.clear();
    Raise(whole, ResourcesOf(Field(status, "resources", "requests")));
    Raise(whole, ResourcesOf(Field(status, "allocatedResources")));
  }
  for (const auto& [name, amount] : whole) {
    const bool huge_pages = name.starts_with("hugepages-");
    if (name != "cpu" && name != "memory" && !huge_pages) continue;
    if (explicit_requests.contains(name) || huge_pages || !requests.contains(name)) {
      requests[name] = amount;
    }
  }
  return requests;
}

Resources BesideIdleContainers(const json& spec, const Resources& total) {
  Resources asked = DeclaredRequests(spec);
  for (const json& container : ItemsOf(Field(spec, "containers"))) {
    Add(asked, DeclaredRequests(container));
  }
  Resources beside;
  for (const char* name : {"cpu", "memory"}) {
    if (AmountOf(asked, name).milli > 0 || AmountOf(total, name).milli == 0) continue;
    beside[name] = QuantityOf(Field(spec, "overhead", name));
    for (const json& container : ItemsOf(Field(spec, "initContainers"))) {
      if (IsSidecar(container)) beside[name] += AmountOf(DeclaredRequests(container), name);
    }
  }
  return beside;
}

bool RequestsEqualLimits(const Resources& requests, const json& owner) {
  const Resources limits = ResourcesOf(Field(owner, "resources", "limits"));
  const auto equal = [&](std::string_view name) {
    return AmountOf(limits, name).milli > 0 && AmountOf(limits, name) == AmountOf(requests, name);
  };
  return equal("cpu") && equal("memory");
}

bool IsGuaranteed(const json& spec, const json& status, const Resources& requests) {
  const std::string qos = TextOf(Field(status, "qosClass"));
  if (!qos.empty()) return qos == "Guaranteed";
  if (!DeclaredRequests(spec).empty()) return RequestsEqualLimits(requests, spec);
  for (const char* list : {"initContainers", "containers"}) {
    for (const json& container : ItemsOf(Field(spec, list))) {
      if (!RequestsEqualLimits(DeclaredRequests(container), container)) return false;
    }
  }
  return !requests.empty();
}

void AddHostPorts(const json& container, bool host_network, std::vector<HostPort>& ports) {
  for (const json& port : ItemsOf(Field(container, "ports"))) {
    auto number = NumberOf(Field(port, "hostPort"));
    if (number == 0 && host_network) number = NumberOf(Field(port, "containerPort"));
    if (number <= 0) continue;
    const std::string protocol = TextOf(Field(port, "protocol"));
    ports.push_back({.ip = TextOf(Field(port, "hostIP")),
                     .protocol = protocol.empty() ? "TCP" : protocol,
                     .port = static_cast<int>(number)});
  }
}

std::vector<HostPort> HostPortsOf(const json& spec) {
  const bool host_network = IsTrue(Field(spec, "hostNetwork"));
  std::vector<HostPort> ports;
  for (const json& container : ItemsOf(Field(spec, "initContainers"))) {
    if (IsSidecar(container)) AddHostPorts(container, host_network, ports);
  }
  for (const json& container : ItemsOf(Field(spec, "containers"))) {
    AddHostPorts(container, host_network, ports);
  }
  return ports;
}

std::vector<PodAffinityTerm> RequiredTermsOf(const json& affinity) {
  std::vector<PodAffinityTerm> terms;
  for (const json& term : ItemsOf(Field(affinity, kRequired))) {
    terms.push_back({.selector = LabelSelectorOf(Field(term, "labelSelector")),
                     .namespaces = TextsOf(Field(term, "namespaces")),
                     .namespace_selector = LabelSelectorOf(Field(term, "namespaceSelector")),
                     .topology_key = TextOf(Field(term, "topologyKey"))});
  }
  return terms;
}

std::vector<SpreadConstraint> SpreadOf(const json& spec) {
  std::vector<SpreadConstraint> constraints;
  for (const json& item : ItemsOf(Field(spec, "topologySpreadConstraints"))) {
    if (TextOf(Field(item, "whenUnsatisfiable")) != "DoNotSchedule") continue;
    constraints.push_back(
        {.topology_key = TextOf(Field(item, "topologyKey")),
         .max_skew = static_cast<int>(NumberOf(Field(item, "maxSkew"), 1)),
         .min_domains = static_cast<int>(NumberOf(Field(item, "minDomains"), 1)),
         .selector = LabelSelectorOf(Field(item, "labelSelector")),
         .match_label_keys = TextsOf(Field(item, "matchLabelKeys")),
         .honours_node_affinity = TextOf(Field(item, "nodeAffinityPolicy")) != "Ignore",
         .honours_taints = TextOf(Field(item, "nodeTaintsPolicy")) == "Honor"});
  }
  return constraints;
}

void DecodeMetadata(const json& metadata, Pod& pod) {
  pod.uid = {TextOf(Field(metadata, "uid"))};
  pod.ns = TextOf(Field(metadata, "namespace"));
  pod.name = TextOf(Field(metadata, "name"));
  pod.created = ParseTime(TextOf(Field(metadata, "creationTimestamp"))).value_or(Time());
  pod.deletion_deadline = ParseTime(TextOf(Field(metadata, "deletionTimestamp")));
  pod.labels = StringMapOf(Field(metadata, "labels"));
  pod.annotations = AnnotationsOf(metadata);
  pod.controller = ControllerOf(metadata);
}

// Admission gives most pods the same five, which would be a quarter of each one's memory.
SharedList<Toleration> TolerationsOf(const json& spec) {
  std::vector<Toleration> given;
  for (const json& item : ItemsOf(Field(spec, "tolerations"))) {
    given.push_back({.key = TextOf(Field(item, "key")),
                     .op = TextOf(Field(item, "operator")),
                     .value = TextOf(Field(item, "value")),
                     .effect = TextOf(Field(item, "effect"))});
  }
  thread_local std::array<SharedList<Toleration>, 8> recent;
  auto found =
      std::ranges::find_if(recent, [&](const auto& it) { return std::ranges::equal(it, given); });
  if (found == recent.end()) *--found = SharedList(std::move(given));
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

void DecodeConstraints(const json& spec, Pod& pod) {
  pod.node_selector = StringMapOf(Field(spec, "nodeSelector"));
  pod.required_node_affinity = NodeSelectorOf(Field(spec, "affinity", "nodeAffinity", kRequired));
  pod.tolerations = TolerationsOf(spec);
  pod.host_ports = HostPortsOf(spec);
  pod.required_affinity = RequiredTermsOf(Field(spec, "affinity", "podAffinity"));
  pod.required_anti_affinity = RequiredTermsOf(Field(spec, "affinity", "podAntiAffinity"));
  pod.spread = SpreadOf(spec);
  for (const json& volume : ItemsOf(Field(spec, "volumes"))) {
    if (const json& claim = Field(volume, "persistentVolumeClaim"); claim.is_object()) {
      pod.volume_claims.push_back(TextOf(Field(claim, "claimName")));
    } else if (Field(volume, "ephemeral").is_object()) {
      pod.volume_claims.push_back(pod.name + "-" + TextOf(Field(volume, "name")));
    }
  }
}

std::shared_ptr<const SchedulingGroup> SchedulingGroupOf(const json& spec) {
  if (const json& group = Field(spec, "schedulingGroup"); group.is_object()) {
    return std::make_shared<const SchedulingGroup>(
        SchedulingGroup{.name = TextOf(Field(group, "podGroupName"))});
  }
  const json& reference = Field(spec, "workloadRef");
  if (!reference.is_object()) return nullptr;
  return std::make_shared<const SchedulingGroup>(
      SchedulingGroup{.name = TextOf(Field(reference, "podGroup")),
                      .workload = TextOf(Field(reference, "name")),
                      .replica = TextOf(Field(reference, "podGroupReplicaKey"))});
}

PodPhase PhaseOf(const std::string& phase) {
  if (phase.empty() || phase == "Pending") return PodPhase::kPending;
  if (phase == "Running") return PodPhase::kRunning;
  if (phase == "Succeeded") return PodPhase::kSucceeded;
  if (phase == "Failed") return PodPhase::kFailed;
  return PodPhase::kUnknown;
}

// Main containers come first: a sidecar that is stopped after them often exits non-zero.
const json& FirstFailure(const json& status) {
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    for (const json& container : ItemsOf(Field(status, list))) {
      const json& ended = Field(container, "state", "terminated");
      if (NumberOf(Field(ended, "exitCode")) != 0) return ended;
    }
  }
  return ItemsOf(json());
}

// A controller that gives up on a pod sets its phase and leaves the rest as the kubelet last wrote
// it. So the word of the kubelet is in the rest.
bool KubeletReportsStop(const json& status) {
  const auto is = [](const char* state) {
    return [=](const json& container) { return Field(container, "state", state).is_object(); };
  };
  for (const char* list :
       {"containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"}) {
    if (std::ranges::any_of(ItemsOf(Field(status, list)), is("running"))) return false;
  }
  const json& containers = ItemsOf(Field(status, "containerStatuses"));
  if (!containers.empty() && std::ranges::all_of(containers, is("terminated"))) return true;
  const std::string unready =
      TextOf(Field(FindBy(Field(status, "conditions"), "type", "ContainersReady"), "reason"));
  // A kubelet that rejects a pod gives only a reason, such as OutOfcpu.
  const std::string reason = TextOf(Field(status, "reason"));
  return unready == "PodFailed" || unready == "PodCompleted" ||
         (!reason.empty() && reason != "NodeLost");
}

// As the chart's DaemonSet says it.
bool FoundNoNri(const json& status) {
  const json& finder = FindBy(Field(status, "initContainerStatuses"), "name", "find-nri");
  return TextOf(Field(finder, "state", "terminated", "message")) == "no NRI";
}

void DecodeStatus(const json& status, Pod& pod) {
  pod.phase = PhaseOf(TextOf(Field(status, "phase")));
  pod.stop_reported = pod.Finished() && KubeletReportsStop(status);
  pod.ready =
      TextOf(Field(FindBy(Field(status, "conditions"), "type", "Ready"), "status")) == "True";
  pod.found_no_nri = FoundNoNri(status);
  pod.ip = TextOf(Field(status, "podIP"));
  const json& failure = FirstFailure(status);
  pod.exit_code = static_cast<int>(NumberOf(Field(failure, "exitCode")));
  pod.exited = ParseTime(TextOf(Field(failure, "finishedAt")));
  pod.wait_record =
      TextOf(Field(FindBy(Field(status, "conditions"), "type", names::kWaited), "message"));
  const json& scheduled = FindBy(Field(status, "conditions"), "type", "PodScheduled");
  if (TextOf(Field(scheduled, "status")) == "False") {
    pod.unscheduled_message = TextOf(Field(scheduled, "message"));
    pod.called_unschedulable = TextOf(Field(scheduled, "reason")) == "Unschedulable";
  }
}

}  // namespace

bool IsSidecar(const json& init_container) {
  return TextOf(Field(init_container, "restartPolicy")) == "Always";
}

// The API server copies a limit to a missing request in pods, but not in templates.
Resources DeclaredRequests(const json& owner) {
  Resources requests = ResourcesOf(Field(owner, "resources", "requests"));
  requests.merge(ResourcesOf(Field(owner, "resources", "limits")));
  return requests;
}

StringMap AnnotationsOf(const json& metadata) {
  StringMap annotations = StringMapOf(Field(metadata, "annotations"));
  annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  return annotations;
}

std::optional<OwnerReference> ControllerOf(const json& metadata) {
  for (const json& owner : ItemsOf(Field(metadata, "ownerReferences"))) {
    if (!IsTrue(Field(owner, "controller"))) continue;
    return OwnerReference{.api_version = TextOf(Field(owner, "apiVersion")),
                          .kind = TextOf(Field(owner, "kind")),
                          .name = TextOf(Field(owner, "name")),
                          .uid = TextOf(Field(owner, "uid"))};
  }
  return std::nullopt;
}

std::optional<Seconds> ActiveDeadlineOf(const json& spec) {
  const std::int64_t seconds = NumberOf(Field(spec, "activeDeadlineSeconds"));
  if (seconds <= 0) return std::nullopt;
  return Seconds(std::min<std::int64_t>(seconds, INT32_MAX));
}

Pod DecodePod(const json& object) {
  const json& spec = Field(object, "spec");
  const json& status = Field(object, "status");
  Pod pod;
  pod.resource_version = ResourceVersionOf(object);
  DecodeMetadata(Field(object, "metadata"), pod);
  pod.scheduler_name = TextOf(Field(spec, "schedulerName"));
  pod.node_name = TextOf(Field(spec, "nodeName"));
  pod.hostname = TextOf(Field(spec, "hostname"));
  // The API allows any int64, which would overflow once it is converted to milliseconds.
  pod.grace_period = Seconds(std::clamp<std::int64_t>(
      NumberOf(Field(spec, "terminationGracePeriodSeconds"), 30), 0, INT32_MAX));
  pod.active_deadline = ActiveDeadlineOf(spec);
  pod.runtime_class = TextOf(Field(spec, "runtimeClassName"));
  pod.priority_class = TextOf(Field(spec, "priorityClassName"));
  pod.scheduling_group = SchedulingGroupOf(spec);
  pod.gated = !ItemsOf(Field(spec, "schedulingGates")).empty();
  pod.requests = WorkloadRequests(spec, status);
  pod.guaranteed = IsGuaranteed(spec, status, pod.requests);
  Add(pod.requests, ResourcesOf(Field(spec, "overhead")));
  pod.beside_containers = BesideIdleContainers(spec, pod.requests);
  DecodeConstraints(spec, pod);
  DecodeNodeFeatures(spec, pod);
  DecodeRunsAs(spec, pod);
  DecodeLimits(spec, status, pod);
  DecodeDevices(spec, status, pod);
  DecodeStatus(status, pod);
  return pod;
}

}  // namespace berth::kube
