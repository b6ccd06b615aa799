#pragma once

#include "bridge/kube/owners.h"
#include "scheduler/calls/kubernetes.h"
#include "scheduler/runtime/term_resources.h"

namespace berth::runtime {

// The API server as a leader uses it: only while it leads, and with each request counted.
class ApiServer final : public calls::Kubernetes {
 public:
  explicit ApiServer(const TermResources& resources) : resources_(resources) {}

  ApiResult<void> Bind(const Pod& pod, const std::string& node,
                       const StringMap& annotations) override;
  ApiResult<PodPtr> SetUnscheduled(const core::ExplainPod& explanation) override;
  ApiResult<PodPtr> Resize(const Pod& pod, const std::vector<NewLimit>& limits) override;
  ApiResult<void> SetDisruptionTarget(const Pod& pod, const Reason& reason) override;
  ApiResult<void> Delete(const Pod& pod, std::optional<Seconds> grace_period) override;
  ApiResult<void> Evict(const Pod& pod) override;
  ApiResult<PodPtr> ReadPod(const std::string& ns, const std::string& name) override;
  ApiResult<std::vector<PodPtr>> ListPods(const std::string& ns) override;
  ApiResult<core::Owner> ReadOwner(const OwnerName& owner) override;
  ApiResult<void> Take(const VolumeStep& step) override;
  ApiResult<ResourceClaim> CreateExtendedClaim(const Pod& pod, const ResourceClaim& claim) override;
  ApiResult<ResourceClaim> SetFinalizers(const ResourceClaim& claim) override;
  ApiResult<ResourceClaim> SetStatus(const ResourceClaim& claim, bool allocation_is_new) override;
  ApiResult<PodPtr> NameExtendedClaim(const Pod& pod, const ExtendedClaim& claim) override;

  // The actions that get no answer.
  void Record(const core::RecordEvent& action, Time happened);
  void Perform(const core::NudgeClaim& action);
  void Perform(const core::SetNodeCondition& action);
  void Perform(const core::PublishStatus& action);

 private:
  kube::Response Send(const kube::Request& request);
  // Writes the ConfigMap INSTANCE-ROLE.
  void Publish(const std::string& role, const StringMap& data);

  const TermResources& resources_;
  kube::OwnerReader owners_{[this](const kube::Request& request) { return Send(request); }};
};

}  // namespace berth::runtime
