#pragma once

#include "scheduler/core/events.h"
#include "scheduler/runtime/context.h"

namespace berth::runtime {

// Carries out the core's Kubernetes actions. Calls block.
class KubeCalls {
 public:
  explicit KubeCalls(const Context& context) : context_(context) {}

  core::BindAnswered Perform(const core::BindPod& action);
  core::PodExplained Perform(const core::ExplainPod& action);
  core::PodEvicted Perform(const core::EvictPod& action);
  core::OwnerRead Perform(const core::ReadOwner& action);
  core::OrphanChecked Perform(const core::CheckOrphan& action);
  void Record(const core::RecordEvent& action, Time happened);
  void Perform(const core::PrepareVolume& action);
  void Perform(const core::SetNodeCondition& action);
  void Perform(const core::PublishStatus& action);

 private:
  kube::Response Send(const kube::Request& request);

  const Context& context_;
};

}  // namespace berth::runtime
