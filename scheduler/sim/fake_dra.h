#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/sim/fake_kubernetes.h"

namespace berth::sim {

// Each has a ResourceClaimTemplate of its name, for one device, and a claim for any pod to name.
inline constexpr const char* kGpuClass = "gpu.nvidia.com";
inline constexpr const char* kChannelClass = "channel.nvidia.com";

// The GPU that Slurm knows by that index. On n2, PCI order is not the order of the names.
DeviceId GpuAt(const std::string& node, std::uint32_t index);

// A DRA driver with each node's GPUs and one channel, the API server's ResourceClaims, and
// Kubernetes' claim controller. All of it is empty unless the site has `dra`.
class FakeDra {
 public:
  FakeDra(Timeline& timeline, const Site& site, FakeKubernetes& kubernetes);

  // Stores it under a new resource version.
  const ResourceClaim& Publish(ResourceClaim claim);
  // The claims that the kubelet would prepare for the pod; null for one that is missing.
  std::vector<const ResourceClaim*> ClaimsOf(const Pod& pod) const;
  // What a list would deliver to one who has seen all of the history before.
  std::vector<core::Event> List() const;

  std::map<std::string, ResourceClaim> claims;  // By name.
  std::vector<core::Event> history;             // A watch of its own delivers this.
  std::function<void()> on_change = [] {};

 private:
  void AddDriver();
  void ControlLater();
  void MakeClaimsOf(const LifePtr& life);
  void Collect(ResourceClaim claim);
  bool IsDone(const PodUid& uid) const;

  Timeline& timeline_;
  FakeKubernetes& kubernetes_;
  std::vector<core::Event> published_;  // Classes and slices.
  std::set<std::string> removed_;
  std::set<std::string> changed_;  // Since the controller last looked.
  bool control_is_due_ = false;
};

}  // namespace berth::sim
