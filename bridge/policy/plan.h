#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/pod.h"
#include "bridge/model/result.h"
#include "bridge/policy/config.h"

namespace berth {

// What a pod's placeholder depends on, beyond the pod and the configuration.
struct Surroundings {
  Seconds kill_wait{30};
  std::string default_partition;  // Empty when unknown.
  const StringMap* namespace_labels = nullptr;
  const StringMap* job_annotations = nullptr;  // Of the owning Job. The pod's own win.
  // The running job that berth.slurm/parent-job names. The pod takes its user, group, account and
  // partition, and policy applies to those as to any other value.
  const Job* parent = nullptr;
  // The webhook cannot see the owning Job, the parent job or, at first, the default partition. With
  // this set, a value that one of those may yet supply is left for the scheduler to check.
  bool at_admission = false;
};

struct Plan {
  JobRequest request;
  std::vector<std::string> warnings;
};

// Applies profiles and policy to a pod and describes its placeholder, or says why it gets none.
[[nodiscard]] Result<Plan> PlanPlaceholder(const Config& config, const Pod& pod,
                                           const Surroundings& surroundings);

// The profile that the namespace imposes, else the one that the pod chooses, else null.
[[nodiscard]] Result<const Profile*> ProfileOf(const Config& config, const StringMap& pod_labels,
                                               const StringMap* namespace_labels);

// Negative when KillWait leaves no time at all.
Seconds LongestGracePeriod(const Config& config, Seconds kill_wait);

// The job that the pod asks to follow, if any.
[[nodiscard]] Result<std::optional<JobId>> ParentJobOf(const Pod& pod);

// Whether PlanPlaceholder reads Surroundings::namespace_labels under this configuration.
bool NeedsNamespaceLabels(const Config& config);

}  // namespace berth
