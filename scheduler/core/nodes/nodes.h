#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "scheduler/core/slurm_view/slurm_view.h"

namespace berth::core {

// A pod that may be running on a node which its job no longer holds.
struct DrainClaim {
  WorkloadKey key;
  JobId job;
  PodPtr pod;  // Null for one that Berth has never seen.
};

// A drain of Berth's that nothing on the node itself speaks for any more.
struct IdleDrain {
  std::string node;
  JobId job;  // 0 for that of a Node which is cordoned, or otherwise unavailable.
};

// Slurm's nodes, and Berth's drains of them.
class Nodes {
 public:
  Nodes(Context& context, const SlurmView& slurm) : context_(context), slurm_(slurm) {}

  void Observe(const std::vector<SlurmNode>& listed, Ticket ticket);
  void Handle(const DrainChanged& event);
  // A pod that another Slurm scheduler has bound to `job`. Absent: the pod is no longer one.
  void SetForeignPod(const PodUid& uid, std::optional<JobId> job);

  // The node is kept drained while it has a claim. `name` tells its claims apart.
  void Claim(const std::string& node, const std::string& name, DrainClaim claim);
  void Unclaim(const std::string& node, const std::string& name);
  // For a node that Berth has registered: why its Node takes no pods, in a constant word or two. It
  // is kept drained until that is empty.
  void SetUnavailable(const std::string& node, std::string_view why);
  // Whether it is drained for that, and for nothing else.
  bool IsOnlyUnavailable(const std::string& node) const;
  // The caller lifts each of these unless it knows of a pod that may be there.
  std::vector<IdleDrain> IdleDrains() const;
  void Lift(const std::string& node);

  // Null if it is not known.
  const SlurmNode* Find(const std::string& node) const;
  bool IsOutOfService(const std::string& node) const;
  // Whether a pod may run there that its job no longer holds the node for.
  bool HasClaims(const std::string& node) const {
    return nodes_.contains(node) && !nodes_.at(node).claims.empty();
  }
  bool IsDrainedByBerth(const std::string& node) const;
  int CountDrainedByBerth() const;

  // By when a pod has stopped that was told to at `since`, and that no kubelet has reported on: a
  // kubelet that is in touch does it within `wait`, and a reboot or a loss of power at once. Empty
  // while none of these holds.
  std::optional<Time> StoppedBy(const std::string& slurm_node, const std::string& node, Time since,
                                Duration wait) const;

  // Whether that is a node with no slurmd, whose Node has been deleted.
  bool HasLostItsNode(const std::string& slurm_node, const std::string& node) const;

 private:
  struct Entry {
    SlurmNode node;
    std::map<std::string, DrainClaim> claims;
    std::optional<JobId> claimed_for;  // The job in its drain reason, when that was claimed.
    std::string made_reason;           // Of the last drain that this Berth made.
    Ticket written_at = 0;             // Reads asked for before this predate Berth's last write.
    Ticket drain_seen_at = 0;
    std::optional<std::string_view> unavailable;
    Call write;
  };

  void See(Entry& entry, const SlurmNode& seen);
  void AdvanceDrain(Entry& entry);
  bool CanWrite(const Entry& entry) const;
  bool IsOwnUnavailability(const std::string& reason) const;
  std::optional<std::string_view> WhyUnavailable(const Entry& entry) const;
  bool IsOwnDrain(const Entry& entry) const;
  bool MayLift(const Entry& entry) const;
  bool HasSettled(const Entry& entry) const;

  Context& context_;
  const SlurmView& slurm_;
  std::map<std::string, Entry> nodes_;
  std::unordered_map<PodUid, JobId> foreign_pods_;
};

}  // namespace berth::core
