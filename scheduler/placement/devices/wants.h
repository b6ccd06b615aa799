#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/placement/cluster.h"

namespace berth::placement {

// A request of a claim, ready to be held against devices.
struct WantedDevices {
  DeviceRequest request;
  const KnownClass* device_class = nullptr;
  std::vector<cel::Selector> selectors;
  std::string gres;         // What Slurm counts them as; empty if it does not.
  std::string mig_profile;  // Empty unless all that it matches have this one.
  std::string resource;     // The extended resource that it stands for, if it does.
};

// One of the claims that a pod names.
struct WantedClaim {
  const ResourceClaim* claim = nullptr;
  // What it has been given for other pods, and this one can only share.
  const DeviceAllocation* shared = nullptr;
  std::vector<WantedDevices> requests;
};

// What a pod asks of DRA drivers, whatever the Node. It is valid until the cluster changes.
class Wants {
 public:
  Wants(const Cluster& cluster, const Pod& pod);

  bool empty() const { return claims.empty() && extended.empty() && !problem; }
  // Whether Berth, and not Slurm, chooses any of the devices.
  bool HasUncounted() const;
  bool ClaimsGpus() const;
  // See Placement::GresOf.
  std::vector<Gres> ToGres() const;

  std::optional<DeviceProblem> problem;
  std::vector<WantedClaim> claims;
  // Those of its extended resources that have a DeviceClass, as requests, and who gets each.
  std::vector<WantedDevices> extended;
  std::vector<ExtendedClaim::Mapping> mappings;

 private:
  void AddClaim(const PodClaim& entry);
  void FindSharers(WantedClaim& wanted);
  void AddExtended(const ExtendedRequest& asked);
  WantedDevices Prepare(const DeviceRequest& request, const std::string& owner);
  const DeviceKinds& KindsMatching(const WantedDevices& wanted) const;
  void CheckWhole();
  std::vector<const WantedDevices*> All() const;
  // The profiles among its GPUs, with an empty one for GPUs of any kind.
  std::set<std::string> MigProfiles() const;
  // Only the first is kept.
  void Refuse(std::string message, bool may_pass = false);

  const Cluster& cluster_;
  const Pod& pod_;
  std::size_t selector_count_ = 0;
  std::size_t selector_bytes_ = 0;
};

}  // namespace berth::placement
