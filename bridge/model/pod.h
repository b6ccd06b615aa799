#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/ids.h"
#include "bridge/model/portion.h"
#include "bridge/model/quantity.h"
#include "bridge/model/selector.h"
#include "bridge/model/shared_list.h"
#include "bridge/model/time.h"

namespace berth {

struct Toleration {
  std::string key;
  std::string op;  // Equal (also when empty), Exists, Gt or Lt.
  std::string value;
  std::string effect;
  bool operator==(const Toleration&) const = default;
};

struct HostPort {
  std::string ip;
  std::string protocol;
  int port = 0;
  bool operator==(const HostPort&) const = default;
};

struct PodAffinityTerm {
  std::optional<LabelSelector> selector;  // Absent matches no pod.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
  std::string topology_key;
  bool operator==(const PodAffinityTerm&) const = default;
};

// Only DoNotSchedule constraints are kept.
struct SpreadConstraint {
  std::string topology_key;
  int max_skew = 1;
  int min_domains = 1;
  std::optional<LabelSelector> selector;
  std::vector<std::string> match_label_keys;
  bool honours_node_affinity = true;
  bool honours_taints = false;
};

struct OwnerReference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;

  // A pod or a Node may own a pod, but its annotations are about itself.
  bool HandsDownSettings() const { return kind != "Pod" && kind != "Node"; }
};

// Real chains of owners have three at most, and a forged one may be a ring.
inline constexpr std::size_t kMostOwners = 6;

// An entry of spec.resourceClaims.
struct PodClaim {
  std::string name;
  std::string claim;  // Empty until Kubernetes has made it from its template.
  std::string claim_template;
};

enum class ContainerRole { kMain, kSidecar, kInit };

// An amount that it does not name is 0.
struct Container {
  std::string name;
  ContainerRole role = ContainerRole::kMain;
  Portion requests;
  Portion limits;
  bool operator==(const Container&) const = default;
};

// The last time that the kernel killed one of a pod's containers for lack of memory.
struct MemoryKill {
  std::string container;
  Time at;
  bool operator==(const MemoryKill&) const = default;
};

// What one container asks of a resource that a device plugin or a DRA driver provides.
struct ExtendedRequest {
  std::string container;
  std::string resource;
  std::int64_t count = 0;
  ContainerRole role = ContainerRole::kMain;
};

// Kubernetes' own grouping of pods: spec.schedulingGroup, or spec.workloadRef before 1.36.
struct SchedulingGroup {
  std::string name;  // Of a PodGroup; or, with `workload`, of one of that Workload's groups.
  std::string workload;
  std::string replica;
};

// What spec.securityContext makes the pod's processes, if it names a user.
struct RunsAs {
  std::int64_t user = 0;
  std::vector<std::int64_t> groups;
  bool is_firm = false;          // No container names other ids, or can gain privileges.
  bool has_image_groups = true;  // Those that the image's /etc/group gives the user are added.
};

enum class PodPhase { kPending, kRunning, kSucceeded, kFailed, kUnknown };

// The parts of a pod that Berth decides on.
struct Pod {
  PodUid uid;
  std::string ns;
  std::string name;
  std::uint64_t resource_version = 0;
  Time created;
  std::optional<Time> deletion_deadline;  // metadata.deletionTimestamp: request time plus grace.
  StringMap labels;
  StringMap annotations;  // Less kubectl's bulky last-applied-configuration.
  std::optional<OwnerReference> controller;

  std::string scheduler_name;
  std::string node_name;
  std::string hostname;  // spec.hostname
  std::string runtime_class;
  std::string priority_class;
  Seconds grace_period{30};
  std::optional<Seconds> active_deadline;
  std::shared_ptr<const SchedulingGroup> scheduling_group;  // Few pods have one.
  std::shared_ptr<const RunsAs> runs_as;
  bool gated = false;
  bool guaranteed = false;  // The Guaranteed QoS class.
  // As kube-scheduler counts them: containers, sidecars, init containers, pod level, overhead.
  Resources requests;
  // Where the containers ask for no CPU or no memory, and `requests` has some all the same: what
  // runs beside them, which is sidecars and overhead.
  Resources beside_containers;
  std::vector<Container> containers;  // In the order that they start.
  Portion pod_limits;                 // spec.resources.limits, which its containers share.
  Portion overhead;

  StringMap node_selector;
  std::optional<NodeSelector> required_node_affinity;
  SharedList<Toleration> tolerations;
  std::vector<std::string_view> node_features;  // What its Node must declare. Few pods need any.
  std::vector<HostPort> host_ports;
  std::vector<PodAffinityTerm> required_affinity;
  std::vector<PodAffinityTerm> required_anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<std::string> volume_claims;  // Names of claims, those of ephemeral volumes too.
  std::vector<PodClaim> resource_claims;
  std::vector<ExtendedRequest> extended_requests;
  std::string extended_claim;  // The ResourceClaim that its status names for those.

  PodPhase phase = PodPhase::kPending;
  std::string ip;
  bool ready = false;
  bool found_no_nri = false;          // It is the node agent's, and began on a Node without NRI.
  bool stop_reported = false;         // Its kubelet has said that no container runs, or will.
  int exit_code = 0;                  // The first non-zero one among its containers.
  std::optional<Time> exited;         // When that container ended.
  std::string unscheduled_message;    // Of the PodScheduled condition, while that is False.
  bool called_unschedulable = false;  // Its reason is the one that node autoscalers act on.
  std::shared_ptr<const MemoryKill> memory_kill;  // Few pods have one.
  std::string wait_record;                        // See ReadWaitRecord.

  // Kubernetes' own controllers give these phases to pods whose containers still run.
  bool Finished() const { return phase == PodPhase::kSucceeded || phase == PodPhase::kFailed; }
  bool Ending() const { return Finished() || deletion_deadline; }
  bool Stopped() const { return Finished() && (stop_reported || node_name.empty()); }
  bool ContainersAskFor(std::string_view resource) const {
    return AmountOf(requests, resource).milli > 0 && !beside_containers.contains(resource);
  }
  std::string FullName() const { return ns + "/" + name; }
};

inline bool SelectAlike(const Pod& a, const Pod& b) {
  return a.node_selector == b.node_selector && a.required_node_affinity == b.required_node_affinity;
}

using PodPtr = std::shared_ptr<const Pod>;

}  // namespace berth
