#pragma once

#include <unordered_map>

#include "scheduler/core/workloads/workloads.h"

namespace berth::core {

// Follows the watch: decides which pods are Berth's, and hands each the events that are about it.
class PodRouter {
 public:
  PodRouter(const Dependencies& deps, PodTable& pods, Workloads& workloads)
      : deps_(deps), pods_(pods), workloads_(workloads) {}

  void Handle(const PodChanged& event);
  void Handle(const PodDeleted& event);
  void Handle(const VolumesPrepared& event);
  void Handle(const DevicesPrepared& event);
  void Handle(const BindAnswered& event);
  void Handle(const PodExplained& event);
  void Handle(const PodLimited& event);
  void Handle(const PodEvicted& event);
  // After Placement has taken these in.
  void Observe(const ResourceClaim& claim);
  void Observe(const Namespace& ns);

  // After a workload has been reconciled: lets go of its pods that have left, and sends on those
  // that an edit has given another home.
  void Tidy(const WorkloadKey& key);

 private:
  // A direct read can be ahead of the watch, and must not be undone by the watch catching up.
  struct Versions {
    std::uint64_t watched = 0;
    std::uint64_t acted_on = 0;
  };

  // Touches the workload of the pod that it finds.
  ManagedPod* Visit(const PodUid& uid);
  ManagedPod& Add(const PodPtr& pod, const WorkloadKey& key, const WorkloadKey& home);
  void Tidy(ManagedPod& pod);
  void Observe(const PodPtr& pod);
  void ObserveUnbound(ManagedPod* managed, const PodPtr& pod);
  void ObserveBound(ManagedPod* managed, const PodPtr& pod);

  const Dependencies& deps_;
  Context& context_ = deps_.context;
  PodTable& pods_;
  Workloads& workloads_;
  std::unordered_map<PodUid, Versions> versions_;  // Until the watch calls the pod deleted.
};

}  // namespace berth::core
