#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "scheduler/placement/amounts.h"
#include "scheduler/placement/devices/catalog.h"
#include "scheduler/placement/devices/device_holders.h"
#include "scheduler/placement/hold_rules.h"
#include "scheduler/placement/placement.h"

namespace berth::placement {

struct Slot;

// A Kubernetes Node, and the totals of the pods on it. Pods can come before their Node and
// outlast it.
struct Host {
  Amounts allocatable;
  Amounts used;
  Amounts used_by_others;  // By pods that have no Slurm job.
  std::optional<Node> node;
  int agents = 0;  // Pods of the node agent.
  int agents_without_nri = 0;
  int working_agents = 0;  // Those of them that the container runtime listens to.
  std::vector<const Pod*> port_users;
  std::vector<const Slot*> slots;  // The Slurm nodes that run here.
};

// What Slurm counts for one placeholder on one node.
struct Share {
  Milli cpu = 0;
  Milli memory = 0;
  Milli gpus = 0;
  std::uint32_t user_id = 0;
  Sharing sharing = Sharing::kAnyone;

  static Share Of(const JobRequest& request);
  bool operator==(const Share&) const = default;
};

// A Slurm node, and the totals of the jobs on it that Berth knows of.
struct Slot {
  Host* host = nullptr;  // Null unless the node maps to a Node that exists.
  Share taken;           // Amounts only.
  Amounts held;          // What the pods of those placeholders ask of the kubelet.
  Amounts expected;      // The same for the unsettled placeholders that may land here.
  int whole_node_jobs = 0;
  int one_user_jobs = 0;
  std::map<std::uint32_t, int> jobs_by_user;
  std::vector<NativeGpus> native_gpus;

  std::size_t serial = 0;  // From 1, once it has been listed. No other slot ever has it.
  bool listed = false;     // Slurm has it now.
  bool ambiguous = false;
  std::string unmapped_why;
  SlurmNode node;

  bool InAny(const std::vector<std::string>& partitions) const;
};

// A pod that takes room, as the API server shows it or as its placeholder promises.
struct Resident {
  struct Placeholder {
    PodPtr pod;
    std::string slurm_node;
    std::string node;
    Share share;
  };
  PodPtr bound;
  std::optional<Placeholder> placeholder;
  Host* host = nullptr;  // Null while the Node of a booting node is unknown.

  const Pod& pod() const { return bound ? *bound : *placeholder->pod; }
  const std::string& node_name() const { return bound ? bound->node_name : placeholder->node; }
};

struct Unsettled {
  PodPtr pod;
  std::vector<std::string> partitions;
  std::vector<bool> excluded;  // By Slot::serial: names would cost too much in a large cluster.
};

// An existing volume that has been offered to a claim, before the API server shows it.
struct Promise {
  std::string claim;
  PodUid pod;
};

// Everything that the filters read. The methods keep the totals true; elements of the maps never
// move, so they point at each other.
class Cluster {
 public:
  explicit Cluster(const Config& config) : config(config) {}

  void SetBound(const PodUid& uid, const PodPtr& pod);
  void SetPlaceholder(const PodUid& uid, std::optional<Resident::Placeholder> placeholder);
  void SetNode(const std::string& name, std::optional<Node> node);
  void SetSlurmNodes(const std::vector<SlurmNode>& nodes);
  void SetNativeGpus(std::vector<NativeGpus> holdings);
  void SetUnsettled(const PodUid& uid, std::optional<Unsettled> entry);

  // Brings Slot::host and Host::slots up to date, if anything that they depend on has changed.
  void RefreshMapping();

  const Slot* FindSlot(const std::string& name) const;
  const Resident* FindResident(const PodUid& uid) const;
  // A bit for each serial.
  std::vector<bool> SlotsNamed(const std::vector<std::string>& names) const;
  // Those in which Slurm will look for nodes. Empty when it may be any.
  std::vector<std::string> PartitionsOf(const JobRequest& request) const;

  const Config& config;
  std::uint64_t generation = 0;
  std::string default_partition;
  bool plugin_may_route = false;
  HoldRules hold_rules;

  std::unordered_map<std::string, Host> hosts;
  std::vector<Slot*> slots;  // The listed ones, by name.
  std::unordered_map<PodUid, Resident> residents;
  std::unordered_set<const Resident*> repellers;  // Those with required anti-affinity.
  std::unordered_map<PodUid, Unsettled> unsettled;
  std::unordered_set<const Pod*> unsettled_repellers;
  std::unordered_map<std::string, Namespace> namespaces;

  // Claims go by namespace/name.
  std::unordered_map<std::string, Claim> claims;
  std::unordered_map<std::string, int> claim_users;
  std::unordered_map<std::string, Volume> volumes;
  std::unordered_map<std::string, StorageClass> storage_classes;
  std::unordered_map<std::string, Promise> promises;  // By volume.

  Catalog catalog{config};
  DeviceHolders device_holders;

 private:
  template <typename Edit>
  void EditResident(const PodUid& uid, Edit edit);
  void Count(Resident& resident, int sign);
  void CountPlaceholder(const Resident::Placeholder& placeholder, int sign);
  void CountUnsettled(const Unsettled& entry, int sign);
  void NoticeSlurmd(const PodPtr& pod);
  void DropIfEmpty(const std::string& host_name);

  std::unordered_map<std::string, Slot> slots_by_name_;
  std::vector<NativeGpus> native_gpus_;
  std::unordered_set<std::string> slurmd_pod_names_;
  std::size_t last_serial_ = 0;
  bool mapping_stale_ = false;
};

}  // namespace berth::placement
