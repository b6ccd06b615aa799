#pragma once

#include <map>
#include <set>
#include <string>

#include "scheduler/core/base/context.h"

namespace berth::core {

// The writes that one pod's volumes and claims need before its Binding, and that are taken back if
// it loses its seat. What has been done is read from the objects, so a new leader can go on from
// any point.
class Preparation {
 public:
  Preparation(Context& context, const WorkloadKey& key) : context_(context), key_(key) {}

  // Asks for whatever the fit still lacks, and makes it a wait until the watch has shown all of it.
  void Advance(const PodPtr& pod, Fit& fit);
  // Frees the claims that are reserved for the pod, other than those that it runs with.
  void ReleaseClaims(const PodPtr& pod);
  void WriteVolumes(const PodPtr& pod, const std::vector<VolumeStep>& steps);

  void Handle(const PodPtr& pod, const VolumesPrepared& event);
  void Handle(const PodPtr& pod, const DevicesPrepared& event);

 private:
  PrepareDevices WritesFor(const PodPtr& pod, const DevicePlan& plan);
  bool IsBehindOwnWrites(const PrepareDevices& writes) const;
  void Send(PrepareDevices writes);

  Context& context_;
  const WorkloadKey& key_;
  Call volumes_;
  Call devices_;
  bool warned_ = false;
  std::string refusal_;  // Of the last write for devices.
  std::map<std::string, std::uint64_t> written_versions_;
  Time written_at_;
  // A release may land late, even one of an earlier leader's. It names a version at which the claim
  // was reserved, and so is harmless once the claim has been seen free since. These claims have.
  std::set<std::string> seen_free_;
};

}  // namespace berth::core
