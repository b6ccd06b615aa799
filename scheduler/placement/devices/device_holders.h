#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "bridge/model/pod.h"
#include "scheduler/placement/devices/plan.h"

namespace berth::placement {

// Who has each device: a ResourceClaim, or a pod's seat. Kubernetes frees the claim of a pod that
// is force-deleted or given up on, although the pod may still run. The seat has its devices until
// the pod is known to have stopped.
class DeviceHolders {
 public:
  struct Holders {
    std::set<const ResourceClaim*> claims;
    std::set<PodUid> seats;
  };

  void SetClaim(ResourceClaim claim);
  void RemoveClaim(const std::string& full_name);

  // The pod has a seat there. Once it is bound, the seat has whatever its claims have.
  void Seat(const Pod& pod, const std::string& slurm_node);
  // A pod that may have any device may be running there.
  void SeatUnseen(const PodUid& stand_in, const std::string& slurm_node);
  // In place of what the seat was promised before. Returns whether that is a change.
  bool Promise(const PodUid& pod, const std::vector<ClaimPlan>& claims);
  // Returns whether it had anything.
  bool Unseat(const PodUid& pod);

  const ResourceClaim* Find(const std::string& full_name) const;
  std::vector<const ResourceClaim*> ReservedFor(const PodUid& pod) const;
  const Holders* HoldersOf(const DeviceId& device) const;
  // What each seat has of that claim.
  const std::map<PodUid, DeviceAllocation>& SeatsOn(const std::string& full_name) const;
  // Whether a pod whose devices are not known may run there; with no name, anywhere.
  bool HasUnknownHolder(const std::string& slurm_node) const;

 private:
  struct SeatRecord {
    std::string slurm_node;
    std::set<std::string> claims;   // Those that it has something of.
    std::set<std::string> unknown;  // Those of its bound pod that have not been seen allocated.
  };

  void Index(const ResourceClaim& claim, bool add);
  void Learn(const PodUid& pod, const ResourceClaim& claim);
  void Hold(const PodUid& pod, const std::string& claim, const DeviceAllocation& allocation);
  void LetGo(const PodUid& pod);
  void DropIfFree(const DeviceId& device);

  std::unordered_map<std::string, ResourceClaim> claims_;
  std::unordered_map<PodUid, std::map<std::string, const ResourceClaim*>> reservations_;
  std::map<DeviceId, Holders> holders_;
  std::unordered_map<PodUid, SeatRecord> seats_;
  std::unordered_map<std::string, std::map<PodUid, DeviceAllocation>> seats_by_claim_;
  std::set<std::pair<std::string, PodUid>> unknown_holders_;  // By Slurm node.
};

}  // namespace berth::placement
