#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "bridge/model/node.h"
#include "bridge/policy/config.h"
#include "scheduler/cel/selector.h"

namespace berth::placement {

// A device that some Node can reach.
struct Published {
  DeviceId id;
  const Device* device = nullptr;
  const ResourceSlice* slice = nullptr;
  std::string gres;           // What Slurm counts it as; empty if Slurm does not.
  std::string_view unusable;  // Why no pod gets it, if none does.

  // Empty unless the device has such a string.
  std::string_view Text(std::string_view attribute) const;
  // Such as 1g.5gb; empty for a whole GPU.
  std::string_view MigProfile() const;
};

struct KnownClass {
  DeviceClass object;
  Result<std::vector<cel::Selector>> selectors;
  std::string gres;  // What Slurm counts its devices as; empty if it is not said to.
};

// The devices of one Node. Others refer to them by their place in `devices`.
struct Inventory {
  std::vector<Published> devices;
  std::map<std::string, std::vector<std::size_t>, std::less<>> by_gres;  // By Slurm's index.
  std::string_view gpu_disorder;  // Why its GPUs cannot be matched with indexes, if they cannot.
  std::string_view gpu_doubt;     // Why that match is only a guess, and what settles it.
  bool is_changing = false;       // A pool is left out, since not all of its slices are there.
  mutable std::unordered_map<const KnownClass*, std::vector<Result<bool>>> class_verdicts;

  bool HasGpus() const { return by_gres.contains(kGpuGres); }
  const Result<bool>& IsInClass(std::size_t place, const KnownClass& device_class) const;
};

// What Slurm counts some devices as: a GRES, or none, and a MIG profile, or none.
using DeviceKinds = std::set<std::pair<std::string, std::string>>;

[[nodiscard]] Result<bool> MatchesAll(const std::vector<cel::Selector>& selectors,
                                      const Published& device);

// The cluster's DeviceClasses, taint rules and slices. What it returns is valid until it is
// changed.
class Catalog {
 public:
  explicit Catalog(const Config& config) : config_(config) {}

  void SetClass(DeviceClass device_class);
  void RemoveClass(const std::string& name);
  void SetTaintRule(DeviceTaintRule rule);
  void SetSlice(ResourceSlice slice);
  void RemoveSlice(const std::string& name);
  void NoteNodeChange(const std::string& name);

  const KnownClass* FindClass(std::string_view name) const;
  // The one that stands for an extended resource, if any does.
  const KnownClass* ClassOfResource(std::string_view resource) const;
  // One that Slurm counts and whose selectors Berth cannot read. Any device may then be one of its.
  const KnownClass* FindUnreadableGres() const;
  const Inventory& InventoryOf(const Node& node) const;
  [[nodiscard]] Result<std::vector<cel::Selector>> Compile(
      const std::vector<std::string>& texts) const;

  // For answers that would take a look at every Node. It is emptied by every change.
  mutable std::unordered_map<std::string, DeviceKinds> kinds_by_request;

 private:
  using Slices = std::map<std::string_view, const ResourceSlice*>;  // By name.

  void ForgetInventoriesWith(const ResourceSlice& slice);
  void AddDevices(const ResourceSlice& slice, Inventory& inventory) const;
  void Classify(std::size_t place, Inventory& inventory) const;

  const Config& config_;
  std::map<std::string, KnownClass, std::less<>> classes_;
  std::vector<DeviceTaintRule> taint_rules_;
  std::unordered_map<std::string, ResourceSlice> slices_;
  std::map<std::pair<std::string, std::string>, Slices> by_pool_;
  std::unordered_map<std::string, Slices> by_node_;  // Those of no one Node are under "".
  mutable std::unordered_map<std::string, Inventory> inventories_;
  mutable std::unordered_map<std::string, Result<cel::Selector>> compiled_;
};

}  // namespace berth::placement
