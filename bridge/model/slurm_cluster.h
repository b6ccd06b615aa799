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

  bool external = false;  // It has no slurmd. The next three are read only for such a node.
  bool busy = false;
  std::vector<std::string> features;  // Sorted.
  std::string topology;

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

struct SlurmPartition {
  std::string name;
  std::optional<std::uint32_t> max_minutes;
  std::optional<std::uint32_t> default_minutes;
  bool hidden = false;
  bool up = true;
  bool operator==(const SlurmPartition&) const = default;
};

// What Berth needs of the controller's live configuration.
struct SlurmSettings {
  std::string version;
  Seconds kill_wait{30};
  std::vector<std::string> epilogs;  // With globs as written.
  bool has_prolog = false;
  bool prolog_runs_at_allocation =
      false;  // PrologFlags=Alloc, and no NoHold: Slurm then reports it.
  bool has_accounting = false;
  bool stores_job_comment = false;
  std::string default_partition;
  std::vector<SlurmPartition> partitions;
  std::string job_submit_plugins;         // Any of them may choose a job's partition.
  bool limits_rate = false;               // rl_enable
  bool takes_users_from_callers = false;  // AuthInfo=use_client_ids
  std::optional<Seconds> epilog_timeout;
  Seconds complete_wait{0};
  std::string plugin_folders;       // PluginDir
  bool has_external_nodes = false;  // Whether this release, and Berth's libslurm, can.
  std::uint32_t max_node_count = 0;
  // PrivateData: what Slurm keeps from ordinary users.
  bool hides_jobs = false;
  bool hides_nodes = false;
  bool hides_partitions = false;

  bool HasUnreportedProlog() const { return has_prolog && !prolog_runs_at_allocation; }
  bool operator==(const SlurmSettings&) const = default;
};

}  // namespace berth
