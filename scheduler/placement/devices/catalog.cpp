#include "scheduler/placement/devices/catalog.h"

#include <algorithm>

#include "scheduler/placement/devices/slurm_order.h"
#include "scheduler/placement/matching.h"

namespace berth::placement {
namespace {

constexpr std::size_t kMostSelectorsKept = 128;

}  // namespace

std::string_view Published::Text(std::string_view attribute) const {
  const auto found = device->attributes.find(attribute);
  const auto* text =
      found == device->attributes.end() ? nullptr : std::get_if<std::string>(&found->second);
  return text == nullptr ? std::string_view() : *text;
}

std::string_view Published::MigProfile() const { return Text("gpu.nvidia.com/profile"); }

Result<bool> MatchesAll(const std::vector<cel::Selector>& selectors, const Published& device) {
  for (const cel::Selector& selector : selectors) {
    Result<bool> verdict = selector.Matches(device.id.driver, *device.device);
    if (verdict != true) return verdict;
  }
  return true;
}

const Result<bool>& Inventory::IsInClass(std::size_t place, const KnownClass& device_class) const {
  std::vector<Result<bool>>& verdicts = class_verdicts[&device_class];
  while (verdicts.size() < devices.size()) {
    verdicts.push_back(device_class.selectors.and_then(
        [&](const auto& selectors) { return MatchesAll(selectors, devices[verdicts.size()]); }));
  }
  return verdicts[place];
}

void Catalog::SetClass(DeviceClass device_class) {
  RemoveClass(device_class.name);
  KnownClass& known = classes_[device_class.name];
  known.selectors = Compile(device_class.selectors);
  known.gres = IsGpu(device_class.extended_resource)
                   ? kGpuGres
                   : ValueOf(config_.gpus.device_classes, device_class.name);
  known.object = std::move(device_class);
}

void Catalog::RemoveClass(const std::string& name) {
  classes_.erase(name);
  inventories_.clear();
  kinds_by_request.clear();
}

void Catalog::SetTaintRule(DeviceTaintRule rule) {
  std::erase_if(taint_rules_, [&](const DeviceTaintRule& it) { return it.name == rule.name; });
  if (rule.has_effect) taint_rules_.push_back(std::move(rule));
  inventories_.clear();
  kinds_by_request.clear();
}

void Catalog::SetSlice(ResourceSlice slice) {
  RemoveSlice(slice.name);
  ResourceSlice& kept = slices_[slice.name];
  kept = std::move(slice);
  by_pool_[{kept.driver, kept.pool}][kept.name] = &kept;
  by_node_[kept.node][kept.name] = &kept;
  ForgetInventoriesWith(kept);
}

void Catalog::RemoveSlice(const std::string& name) {
  const auto found = slices_.find(name);
  if (found == slices_.end()) return;
  const ResourceSlice& slice = found->second;
  ForgetInventoriesWith(slice);
  const auto unindex = [&](auto& index, const auto& key) {
    index.at(key).erase(slice.name);
    if (index.at(key).empty()) index.erase(key);
  };
  unindex(by_pool_, std::pair(slice.driver, slice.pool));
  unindex(by_node_, slice.node);
  slices_.erase(found);
}

// One slice can outdate or complete the rest of its pool.
void Catalog::ForgetInventoriesWith(const ResourceSlice& slice) {
  for (const auto& [name, sibling] : by_pool_.at({slice.driver, slice.pool})) {
    if (sibling->node.empty()) inventories_.clear();
    NoteNodeChange(sibling->node);
  }
}

void Catalog::NoteNodeChange(const std::string& name) {
  inventories_.erase(name);
  kinds_by_request.clear();
}

const KnownClass* Catalog::FindClass(std::string_view name) const {
  const auto found = classes_.find(name);
  return found == classes_.end() ? nullptr : &found->second;
}

const KnownClass* Catalog::ClassOfResource(std::string_view resource) const {
  if (resource.starts_with(kDeviceClassPrefix)) {
    return FindClass(resource.substr(kDeviceClassPrefix.size()));
  }
  // Kubernetes takes the newest, and of those the first by name.
  const KnownClass* newest = nullptr;
  for (const auto& [name, known] : classes_) {
    if (known.object.extended_resource != resource) continue;
    if (newest == nullptr || known.object.created > newest->object.created) newest = &known;
  }
  return newest;
}

const KnownClass* Catalog::FindUnreadableGres() const {
  for (const auto& [name, known] : classes_) {
    if (!known.gres.empty() && !known.selectors) return &known;
  }
  return nullptr;
}

Result<std::vector<cel::Selector>> Catalog::Compile(const std::vector<std::string>& texts) const {
  std::vector<cel::Selector> selectors;
  for (const std::string& text : texts) {
    if (!compiled_.contains(text)) {
      if (compiled_.size() == kMostSelectorsKept) compiled_.clear();
      compiled_.emplace(text, cel::Selector::Compile(text));
    }
    const Result<cel::Selector>& selector = compiled_.at(text);
    if (!selector) return Fail(selector.error());
    selectors.push_back(*selector);
  }
  return selectors;
}

const Inventory& Catalog::InventoryOf(const Node& node) const {
  const auto [entry, added] = inventories_.try_emplace(node.name);
  Inventory& inventory = entry->second;
  if (!added) return inventory;
  for (const std::string& owner : {node.name, std::string()}) {
    if (!by_node_.contains(owner)) continue;
    for (const auto& [name, slice] : by_node_.at(owner)) {
      if (!slice->node_selector || Matches(*slice->node_selector, node)) {
        AddDevices(*slice, inventory);
      }
    }
  }
  for (std::size_t place = 0; place < inventory.devices.size(); ++place) Classify(place, inventory);
  PutInSlurmsOrder(inventory, config_, node);
  return inventory;
}

void Catalog::AddDevices(const ResourceSlice& slice, Inventory& inventory) const {
  std::int64_t current = 0;
  for (const auto& [name, sibling] : by_pool_.at({slice.driver, slice.pool})) {
    if (sibling->generation > slice.generation) return;
    current += sibling->generation == slice.generation;
  }
  if (current != slice.slices_in_pool) {
    inventory.is_changing = true;
    return;
  }
  for (const Device& device : slice.devices) {
    const DeviceId id{slice.driver, slice.pool, device.name};
    const auto twin = std::ranges::find(inventory.devices, id, &Published::id);
    if (twin == inventory.devices.end()) {
      const bool is_tainted = std::ranges::any_of(
          taint_rules_, [&](const DeviceTaintRule& it) { return it.Taints(id); });
      inventory.devices.push_back(
          {id, &device, &slice, "", is_tainted ? "taints" : std::string_view(device.unusable)});
    } else {
      twin->unusable = "a name that its pool has twice";
    }
  }
}

// Whatever class a pod asks by, a device is Slurm's to grant if any class of Slurm's selects it.
void Catalog::Classify(std::size_t place, Inventory& inventory) const {
  Published& device = inventory.devices[place];
  for (const auto& [name, known] : classes_) {
    if (known.gres.empty() || inventory.IsInClass(place, known) != true) continue;
    device.gres = known.gres;
    inventory.by_gres[known.gres].push_back(place);
    return;
  }
  // Such as NVIDIA's VFIO devices, which are its GPUs under other names.
  if (ValueOf(config_.gpus.device_classes, device.id.driver) == kGpuGres) {
    device.unusable = "a GPU driver, and no class in gpus.deviceClasses";
  }
}

}  // namespace berth::placement
