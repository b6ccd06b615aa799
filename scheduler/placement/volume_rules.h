#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/placement/cluster.h"
#include "scheduler/placement/objection.h"

namespace berth::placement {

// Where a pod's claims let it run. It is valid until the cluster changes.
class VolumeRules {
 public:
  VolumeRules(const Cluster& cluster, const Pod& pod);

  // Why no node will do, or empty.
  const std::string& problem() const { return problem_; }
  // A claim that is not bound yet, or null.
  const Claim* awaited() const { return awaited_; }

  // Unless `steps` is null, adds to it the writes that would bind the claims on this Node.
  std::optional<Objection> Judge(const Node& node, std::vector<VolumeStep>* steps) const;

 private:
  // An unbound claim that waits for its first consumer.
  struct Delayed {
    const Claim* claim = nullptr;
    const StorageClass* storage_class = nullptr;
    std::vector<const Volume*> candidates;  // Best first.
    bool reserved = false;                  // The only candidate already names the claim.
  };

  void AddClaim(const Cluster& cluster, const Pod& pod, const std::string& name);
  static Delayed FindCandidates(const Cluster& cluster, const Claim& claim,
                                const StorageClass& storage_class);

  std::string problem_;
  const Claim* awaited_ = nullptr;
  std::vector<const Volume*> bound_;
  std::vector<Delayed> delayed_;
};

// Gives the newer state of a claim the Nodes that its provisioner has refused so far.
void NoteRefusals(const Claim& before, Claim& now);

// Keeps the existing volumes among `steps` from other claims, in place of those that were kept for
// this pod before.
void PromiseVolumes(Cluster& cluster, const PodUid& pod, const std::vector<VolumeStep>& steps);

}  // namespace berth::placement
