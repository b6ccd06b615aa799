#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/placement/devices/node_offer.h"
#include "scheduler/placement/objection.h"

namespace berth::placement {

inline constexpr std::string_view kNoGpuIndexes =
    "Slurm granted GPUs with no indexes: give them File= or AutoDetect in gres.conf";

// Whether the GPUs among the pod's requests are chosen by the Node's device plugin, unseen by
// Slurm.
bool PluginChoosesGpus(const Cluster& cluster, const Pod& pod, const Host& host);

// Where a pod's devices let it run, and which it gets. It is valid until the cluster changes.
class DeviceRules {
 public:
  DeviceRules(const Cluster& cluster, const Pod& pod, const JobRequest& request)
      : cluster_(cluster), pod_(pod), request_(request), wants_(cluster, pod) {}

  const Wants& wants() const { return wants_; }
  // Whether it is sure to judge every node as `other` does, given equal requests.
  bool Repeats(const DeviceRules& other) const;

  // Before Slurm has chosen. `slurm_waits`: it will first end, or outwait, the placeholders there.
  // `wary`: it has been seen to grant a device that a stranger has.
  std::optional<Objection> Judge(const Slot& slot, bool slurm_waits, bool wary) const;

  // After. It sets the verdict, with its reason or the devices.
  void Allocate(const Slot& slot, const std::vector<Gres>& granted, Fit& fit) const;

 private:
  // From best to worst.
  enum class Use {
    kFree,
    kLeaving,  // Its pod has stopped or is stopping, and Kubernetes or Berth is about to free it.
    kSeated,   // A pod of Berth's has it.
    kTaken,    // Somebody else has.
  };

  std::string FindObjection(const Slot& slot, bool slurm_waits, bool wary) const;
  std::vector<std::size_t> Grantable(const Inventory& inventory, const std::string& gres) const;
  bool SuitsEveryGrant(NodeOffer& offer, std::vector<bool>& usable,
                       std::map<std::string, std::size_t> counted) const;
  [[nodiscard]] Result<std::vector<bool>> Granted(const NodeOffer& offer,
                                                  const std::vector<Gres>& granted) const;
  std::optional<Choice> KeepPromise(NodeOffer& offer, std::vector<bool> usable) const;
  Use UseOf(const NodeOffer& offer, std::size_t place, const Slot& slot) const;
  Use UseBy(const ResourceClaim& claim) const;
  std::vector<bool> UsedAtMost(Use worst, const NodeOffer& offer, const Slot& slot,
                               std::vector<bool> among) const;

  const Cluster& cluster_;
  const Pod& pod_;
  const JobRequest& request_;
  const Wants wants_;
  mutable std::set<std::string> words_;  // What its objections point to.
};

}  // namespace berth::placement
