#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/annotations.h"
#include "bridge/model/job.h"
#include "bridge/model/pod.h"
#include "bridge/model/result.h"
#include "bridge/policy/profile.h"
#include "bridge/policy/users.h"

namespace berth {

// How a pod comes by its GPUs. See docs/reference/devices.md.
enum class GpuAssignment { kAuto, kDra, kCount };

// What Slurm numbers a node's GPUs by. Its controller does not say.
enum class GpuOrder { kAuto, kPci, kMinor };

// What one of Kubernetes' PriorityClasses means in Slurm. What is unset is empty.
struct PriorityMapping {
  std::string qos;
  std::string nice;
};

// The configuration that the scheduler and the webhook share. Keys are the fields in camelCase,
// unless a comment names them.
struct Config {
  std::string instance = "berth";  // A DNS label.
  std::string own_namespace;       // `namespace`. Empty: that of the Kubernetes credentials.
  bool observe = false;            // `mode`: schedule or observe.

  struct Scheduler {
    std::vector<std::string> names{"slurm-scheduler"};  // `name`
    bool cluster_scope = true;                          // `scope.type`: cluster or namespace.
    std::vector<std::string> namespaces;                // `scope.namespaces`. Empty: Berth's own.
    StringMap gpu_types{{"A100_NVLINK_80GB", "a100"}, {"H100_NVLINK_80GB", "h100"}};
    Duration poll_interval{1000};
    Seconds termination_offset{5};
    Seconds time_limit_warning{300};
    Seconds replacement_time{600};   // For a controller's new pod to become Ready.
    Seconds node_wait_timeout{600};  // For a granted node's Node to be Ready, or for a volume.
    bool spares_autoscalers = true;  // `markUnschedulable`: always or when-a-node-helps.
    struct Sweep {
      bool enabled = true;
      Duration interval{60'000};
      bool dry_run = false;
    } orphan_job_sweep;
  } scheduler;

  struct Placeholder {
    std::optional<PlaceholderKind> kind;  // Absent is auto.
    // `holdUrl`: one or more of http://HOST[:PORT], held here as HOST:PORT. HOST has only letters,
    // digits, dots, hyphens and, for IPv6 (without its brackets), colons.
    std::vector<std::string> hold_endpoints;
  } placeholder;

  struct Slurm {
    std::optional<Seconds> kill_wait;  // Overrides the controller's.
    std::uint32_t max_calls_per_second = 1000;
  } slurm;

  struct LeaderElection {
    bool enabled = true;
    Duration lease_duration{15'000};
    Duration renew_deadline{10'000};
    Duration retry_period{2000};
    bool operator==(const LeaderElection&) const = default;
  } leader_election;

  struct Nodes {
    StringMap mapping;  // Slurm node name to Node name; overrides what Berth finds.
    bool sync_cordon = false;
    bool publish_condition = false;
    bool external = false;  // `external.enabled`
  } nodes;

  struct Gpus {
    GpuAssignment assignment = GpuAssignment::kAuto;
    GpuOrder index_order = GpuOrder::kAuto;
    // The GRES that Slurm counts a class's devices as.
    StringMap device_classes{
        {"gpu.nvidia.com", "gpu"}, {"mig.nvidia.com", "gpu"}, {"gpu.amd.com", "gpu"}};

    bool UseDra() const {
      return assignment == GpuAssignment::kAuto || assignment == GpuAssignment::kDra;
    }
  } gpus;

  // For the issuer. See docs/operate/credentials.md.
  struct Credentials {
    UserList users = ParseUserList("*").value();
    std::string profile;
    std::string pod_security = "baseline";
    std::string api_server;  // As users reach it. Empty: as the issuer does.
  } credentials;

  bool confines = true;                                      // `confinement.enabled`
  GraceSettings grace{OverKillWait::kRefuse, Seconds(600)};  // `gracePeriod`. Neither is absent.
  bool gang_all_jobs = false;                                // `gangs.jobs`: annotated or always.
  std::map<std::string, UserList> namespace_users;           // By a pattern of namespaces' names.
  std::vector<std::string> partition_allowlist;
  std::map<std::string, PriorityMapping, std::less<>> priority_classes;
  Resources default_requests;
  // The webhook adds these to every pod that names Berth.
  std::vector<Toleration> tolerations{{std::string(names::kSunkTaint), "Exists"},
                                      {std::string(names::kSlinkyTaint), "Exists"},
                                      {std::string(names::kSlinkyWorkerTaint), "Exists"}};
  std::map<std::string, Profile, std::less<>> profiles;  // `profileConfig`
};

// Reads the files in order, each merged over those before it.
[[nodiscard]] Result<Config> LoadConfig(const std::vector<std::string>& paths);

struct ConfigFile {
  std::string path;
  std::string content;
  bool operator==(const ConfigFile&) const = default;
};

// The two halves of LoadConfig.
[[nodiscard]] Result<std::vector<ConfigFile>> ReadConfigFiles(
    const std::vector<std::string>& paths);
[[nodiscard]] Result<Config> ParseConfig(const std::vector<ConfigFile>& files);

// Every setting, as YAML that ParseConfig reads back.
std::string FormatConfig(const Config& config);

// What `kubectl berth run` needs of the profiles, as JSON. It holds no identity policy.
std::string PublishedProfiles(const Config& config);

// Whether Berth serves that namespace, and so sees its pods.
bool InScope(const Config& config, const std::string& ns);

// Parses 30s, 1m30s, 500ms; a bare number is seconds.
[[nodiscard]] Result<Duration> ParseDuration(std::string_view text);

}  // namespace berth
