#pragma once

#include <string>
#include <vector>

#include "scheduler/core/base/events.h"

namespace berth::calls {

// The API server, one request to a call. Calls block, and any thread may make them.
class Kubernetes {
 public:
  virtual ~Kubernetes() = default;

  // These three name the pod's uid and resource version, and conflict with any other.
  virtual ApiResult<void> Bind(const Pod& pod, const std::string& node,
                               const StringMap& annotations) = 0;
  virtual ApiResult<PodPtr> SetUnscheduled(const core::ExplainPod& explanation) = 0;
  virtual ApiResult<PodPtr> Resize(const Pod& pod, const std::vector<NewLimit>& limits) = 0;
  // These three name its uid alone.
  virtual ApiResult<void> SetDisruptionTarget(const Pod& pod, const Reason& reason) = 0;
  virtual ApiResult<void> Delete(const Pod& pod, std::optional<Seconds> grace_period) = 0;
  // A disruption budget that allows none is a refusal.
  virtual ApiResult<void> Evict(const Pod& pod) = 0;

  virtual ApiResult<PodPtr> ReadPod(const std::string& ns, const std::string& name) = 0;
  virtual ApiResult<std::vector<PodPtr>> ListPods(const std::string& ns) = 0;
  virtual ApiResult<core::Owner> ReadOwner(const OwnerName& owner) = 0;
  virtual ApiResult<void> Take(const VolumeStep& step) = 0;

  // Each returns the object as it then is. All but the first name a uid and a resource version.
  virtual ApiResult<ResourceClaim> CreateExtendedClaim(const Pod& pod,
                                                       const ResourceClaim& claim) = 0;
  virtual ApiResult<ResourceClaim> SetFinalizers(const ResourceClaim& claim) = 0;
  // Writes `reserved_for`; and the allocation if there is none, or if it is new.
  virtual ApiResult<ResourceClaim> SetStatus(const ResourceClaim& claim,
                                             bool allocation_is_new) = 0;
  virtual ApiResult<PodPtr> NameExtendedClaim(const Pod& pod, const ExtendedClaim& claim) = 0;
};

}  // namespace berth::calls
