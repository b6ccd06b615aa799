#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bridge/model/node.h"
#include "bridge/model/portion.h"
#include "bridge/model/posix.h"
#include "bridge/model/result.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/policy/config.h"
#include "bridge/policy/limits.h"
#include "bridge/protocol/site_sizes.h"

namespace berth {

// An object above a pod, such as its ReplicaSet or that one's Deployment.
struct PodOwner {
  std::string kind;
  StringMap annotations;
  std::optional<Seconds> active_deadline;
};

// What a pod's placeholder depends on, beyond the pod and the configuration.
struct Surroundings {
  Seconds kill_wait{30};
  bool guarded = true;  // Placeholders are allocations, whose nodes the guard holds.
  std::optional<Seconds> epilog_timeout;
  std::string default_partition;  // Empty when unknown, or when a plugin may choose another.
  std::span<const SlurmPartition> partitions;
  const SiteSizes* sizes = nullptr;  // Without them, a pod must have requests.
  bool plugin_may_route = false;     // A pod may then name no partition; see JudgeGranted.
  const Namespace* ns = nullptr;     // Without it, the pod may be nobody.
  std::uint32_t slurm_user_id = 0;
  std::vector<PodOwner> owners;  // Nearest first. The pod's own annotations win.
  // The running job that berth.slurm/parent-job names. The pod takes its user, group, account and
  // partition, and policy applies to those as to any other value.
  const Job* parent = nullptr;
  Time now;
  std::optional<Time> begin_set_at;  // If an edit set `begin`, which then counts from that.
  std::function<std::optional<PosixIds>(const PosixName&)> look_up;
  // What its claims add to the GPUs among its requests. A count of 0 only gives those a type.
  std::vector<Gres> device_gres;
  // Whether the pod would use the very GPUs that Slurm grants, wherever this request may go.
  std::function<bool(const JobRequest&)> gets_exact_gpus;
  // The most GPUs of any node that it could share with native jobs, under a device plugin.
  std::function<std::uint32_t(const JobRequest&)> most_plugin_gpus;
  bool in_gang = false;
  bool uses_dra = false;
  // The webhook cannot see a pod's owners or claims, the parent job, the site's users or, at first,
  // the default partition. With this set, what depends on those is left for the scheduler to check.
  bool at_admission = false;
  bool sees_all_owners = false;  // At admission: the pod is a template in its topmost owner.
};

// What a pod needs of a placeholder that it shares with others.
struct Pooling {
  Portion portion;
  std::uint32_t max_cpus = 0;
  std::uint32_t gpus = 0;
  // The time that must be left: its own limit, or that which its deadline implies.
  std::optional<std::uint32_t> minutes;
  std::uint32_t longest_minutes = kUnlimitedMinutes;  // That its partitions allow.
};

// A pod's CPU and memory, before they are rounded for Slurm.
struct PodSize {
  Portion requested;    // By the pod, its annotations or a default.
  Portion booked;       // That, or its limits if they are higher and it is confined.
  Resources missing;    // What its containers should request, where no configured default applies.
  Resources defaulted;  // Those of them that are Slurm's defaults.
  LimitRules rules;

  // Such as cpu=1,memory=256Mi.
  std::string DescribeDefaults() const;
};

// Whether a pod that follows a job runs in that job's own allocation.
enum class Inside { kNever, kIfPossible, kOnly };

struct Plan {
  JobRequest request;  // For a pooled pod, the least that would hold it alone.
  std::vector<std::string> warnings;
  std::optional<Pooling> pooling;
  Inside inside = Inside::kNever;
  Portion portion;                         // The request's amounts, before they were rounded.
  std::optional<std::uint32_t> max_nodes;  // If it is given. The request's has a default.
  bool replace_before_time_limit = false;
  std::string login_to_tell;     // Empty unless its containers get Slurm's variables.
  std::vector<NewLimit> limits;  // Those that it must be given before it may have a job.
};

// Applies profiles and policy to a pod and describes its placeholder, or says why it gets none.
[[nodiscard]] Result<Plan> PlanPlaceholder(const Config& config, const Pod& pod,
                                           const Surroundings& surroundings);

// The part of that plan which the webhook writes into a pod, whatever else is wrong with it.
PodSize SizeOf(const Config& config, const Profile& profile, const Pod& pod,
               const Surroundings& surroundings);

// Holds what Slurm granted to the limits that the request met: a plugin or an operator may have
// changed it.
[[nodiscard]] Result<void> JudgeGranted(const Config& config, const Pod& pod,
                                        const StringMap* namespace_labels, const Job& job);

// The profile that the namespace imposes, else the one that the pod chooses, else null.
[[nodiscard]] Result<const Profile*> ProfileOf(const Config& config, const StringMap& pod_labels,
                                               const StringMap* namespace_labels);

// The job that the pod asks to follow, if any.
[[nodiscard]] Result<std::optional<JobId>> ParentJobOf(const Pod& pod);

}  // namespace berth
