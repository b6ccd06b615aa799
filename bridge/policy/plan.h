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
};

struct Plan {
  JobRequest request;
  std::vector<std::string> warnings;
};

// Applies profiles and policy to a pod and describes its placeholder, or says why it gets none.
[[nodiscard]] Result<Plan> PlanPlaceholder(const Config& config, const Pod& pod,
                                           const Surroundings& surroundings);

// The job that the pod asks to follow, if any.
[[nodiscard]] Result<std::optional<JobId>> ParentJobOf(const Pod& pod);

// Whether PlanPlaceholder reads Surroundings::namespace_labels under this configuration.
bool NeedsNamespaceLabels(const Config& config);

}  // namespace berth
