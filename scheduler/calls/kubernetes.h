#pragma once

#include <string>
#include <vector>

#include "scheduler/core/base/events.h"

namespace berth::calls {

// The API server, one request to a call. Calls block, and any thread may make them.
class Kubernetes {
 public:
  virtual ~Kubernetes() = default;

  // These two name the pod's uid and resource version, and conflict with any other.
  virtual ApiResult<void> Bind(const Pod& pod, const std::string& node,
                               const StringMap& annotations) = 0;
  virtual ApiResult<PodPtr> SetUnscheduled(const core::ExplainPod& explanation) = 0;
  // These two name its uid alone.
  virtual ApiResult<void> SetDisruptionTarget(const Pod& pod, const Reason& reason) = 0;
  virtual ApiResult<void> Delete(const Pod& pod) = 0;

  virtual ApiResult<PodPtr> ReadPod(const std::string& ns, const std::string& name) = 0;
  virtual ApiResult<std::vector<PodPtr>> ListPods(const std::string& ns) = 0;
  virtual ApiResult<core::Owner> ReadOwner(const core::OwnerName& owner) = 0;
  virtual ApiResult<void> Take(const VolumeStep& step) = 0;
};

}  // namespace berth::calls
