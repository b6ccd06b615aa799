#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/gpus.h"
#include "bridge/model/time.h"

namespace berth {

struct SlurmNode {
  std::string name;
  std::string hostname;
  std::string address;
  std::string comment;
  std::string instance_id;
  std::vector<std::string> partitions;
  std::uint32_t cpus = 0;
  std::uint64_t memory_mib = 0;
  std::uint32_t gpus = 0;
  bool counts_memory = true;  // Otherwise Slurm starts jobs here whatever memory they have.

  bool cloud = false;
  bool asleep = false;  // Powered down, powering down or powering up.
  bool powered_down = false;
  bool drained = false;
  bool down = false;  // Not responding too.
  bool invalid = false;
  std::string reason;
  Time reason_since;
  Time booted;
  std::vector<Gres> gres;
  std::uint32_t cores = 0;
  std::uint32_t threads_per_core = 1;

  bool external = false;  // It has no slurmd. The next four are read only for such a node.
  bool busy = false;
  std::vector<std::string> features;  // Sorted.
  std::string topology;
  bool unresponsive = false;  // Slurm has sent it a message, and had no answer.

  // It takes no jobs, and has a reason that a drain would overwrite.
  bool OutOfService() const { return drained || (down && !reason.empty()); }
  bool operator==(const SlurmNode&) const = default;
};

// A node with no slurmd, as Berth registers it. No text has anything that slurm.conf would misread.
struct ExternalNode {
  std::string name;
  std::string address;
  std::uint32_t cpus = 0;
  std::uint64_t memory_mib = 0;
  std::uint32_t gpus = 0;
  std::string gpu_type;
  std::vector<std::string> features;  // Sorted.
  std::string topology;
};

// When Slurm suspends a partition's jobs by itself.
enum class Suspension {
  kNever,
  kForHigherTier,  // For a job of a partition that has a higher tier, and the same node.
  kTimeSliced,
};

// Whose jobs a partition takes. An empty list allows all, or denies none.
struct PartitionAccess {
  std::vector<std::string> allow_accounts;
  std::vector<std::string> deny_accounts;
  std::vector<std::string> allow_qos;
  std::vector<std::string> deny_qos;
  std::vector<std::string> allow_groups;
  bool operator==(const PartitionAccess&) const = default;
};

// One that has whole nodes.
struct SlurmReservation {
  std::string name;
  std::vector<std::string> nodes;  // Sorted.
  Time start;
  Time end;
  bool is_maintenance = false;
};

// What a job gets that names no amounts. 0 is unset.
struct JobDefaults {
  std::uint64_t mib_per_cpu = 0;
  std::uint64_t mib_per_node = 0;
  std::uint64_t mib_per_gpu = 0;
  std::uint64_t cpus_per_gpu = 0;
  bool operator==(const JobDefaults&) const = default;
};

struct SlurmPartition {
  std::string name;
  std::optional<std::uint32_t> max_minutes;
  std::optional<std::uint32_t> default_minutes;
  bool hidden = false;
  bool up = true;
  std::uint32_t tier = 1;
  Suspension suspension = Suspension::kNever;
  PartitionAccess access;
  JobDefaults defaults;      // Its own, or else the cluster's.
  bool whole_nodes = false;  // Every job has its nodes to itself.
  bool operator==(const SlurmPartition&) const = default;
};

struct SlurmFeature {
  std::string name;
  std::string since;  // The release that brought it. Empty for one that a plugin brings.
};

// What Berth needs of the controller's live configuration.
struct SlurmSettings {
  std::string version;
  Seconds kill_wait{30};
  std::uint32_t slurm_user_id = 0;
  std::string auth_type;
  std::vector<std::string> epilogs;  // With globs as written.
  bool has_prolog = false;
  bool prolog_runs_at_allocation =
      false;  // PrologFlags=Alloc, and no NoHold: Slurm then reports it.
  // A job that fails to start can look just like one that a person cancelled as it started.
  bool hides_failed_starts = false;
  bool has_accounting = false;
  bool stores_job_comment = false;
  std::string default_partition;
  std::vector<SlurmPartition> partitions;
  std::vector<std::string> suspendable_qos;
  std::string job_submit_plugins;         // Any of them may choose a job's partition.
  bool limits_rate = false;               // rl_enable
  bool takes_users_from_callers = false;  // AuthInfo=use_client_ids
  std::optional<Seconds> epilog_timeout;
  Seconds complete_wait{0};
  std::string plugin_folders;       // PluginDir
  bool has_external_nodes = false;  // Whether this release, and Berth's libslurm, can.
  std::uint32_t max_node_count = 0;
  bool has_backfill = true;  // Nothing else starts a heterogeneous job.
  // PrivateData: what Slurm keeps from ordinary users.
  bool hides_jobs = false;
  bool hides_nodes = false;
  bool hides_partitions = false;

  bool HasUnreportedProlog() const { return has_prolog && !prolog_runs_at_allocation; }
  bool operator==(const SlurmSettings&) const = default;
};

}  // namespace berth
