#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/placement/devices/choice.h"
#include "scheduler/placement/devices/wants.h"

namespace berth::placement {

// Whether a DRA driver provides the extended resource on that Node, and not a device plugin.
bool IsServedByDra(const Cluster& cluster, const Host& host, std::string_view resource);

// What one Node's devices can do for one pod, whoever has them now. It is valid until the cluster
// changes.
class NodeOffer {
 public:
  NodeOffer(const Cluster& cluster, const Pod& pod, const Wants& wants, const Slot& slot);

  // Why the Node cannot serve the pod, in words that follow "node(s)"; or empty.
  const std::string& objection() const { return objection_; }
  const Inventory& inventory() const { return inventory_; }
  // The GRES that the pod needs some of, with how many.
  const std::map<std::string, std::size_t>& counted() const { return counted_; }
  // Whether it makes no difference to the pod which of these devices it gets.
  bool AreAlike(const std::vector<std::size_t>& places) const;
  // Whether the claim is one that the pod is about to have allocated anew.
  bool Replaces(const ResourceClaim& claim) const;

  // Each call uses up some of a fixed effort, after which there are no more answers.
  std::optional<Choice> Choose(const std::vector<bool>& usable);
  bool IsExhausted() const { return effort_ < 0; }
  // Why no choice could be made even with every device free.
  std::string ExplainShortage() const;
  DevicePlan PlanFor(const Choice& choice) const;

 private:
  // A claim to allocate, and where its requests begin in the puzzle.
  struct Part {
    const ResourceClaim* claim = nullptr;
    std::vector<const WantedDevices*> requests;
    std::size_t first = 0;
  };

  void MakeExtendedClaim(Part& part);
  void Add(Part part);
  Puzzle::Request Match(const WantedDevices& wanted);
  DeviceAllocation AllocationOf(const Part& part, const Choice& choice) const;
  void Object(std::string why);

  const Cluster& cluster_;
  const Pod& pod_;
  const Wants& wants_;
  const Slot& slot_;
  const Inventory& inventory_;
  std::string objection_;
  ResourceClaim extended_claim_;
  std::vector<Part> parts_;
  Puzzle puzzle_;
  std::map<std::string, std::size_t> counted_;
  std::string_view unusable_;  // Why a device that matches was passed over, if one was.
  int effort_ = 2000;
};

}  // namespace berth::placement
