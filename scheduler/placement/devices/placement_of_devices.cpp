// The part of Placement that is about devices.

#include <algorithm>

#include "scheduler/placement/devices/device_rules.h"
#include "scheduler/placement/devices/slurm_order.h"
#include "scheduler/placement/matching.h"
#include "scheduler/placement/world.h"

namespace berth {

void Placement::SetDeviceClass(DeviceClass device_class) {
  world_->catalog.SetClass(std::move(device_class));
  ++world_->generation;
}

void Placement::RemoveDeviceClass(const std::string& name) {
  world_->catalog.RemoveClass(name);
  ++world_->generation;
}

void Placement::SetDeviceTaintRule(DeviceTaintRule rule) {
  world_->catalog.SetTaintRule(std::move(rule));
  ++world_->generation;
}

void Placement::SetResourceSlice(ResourceSlice slice) {
  world_->catalog.SetSlice(std::move(slice));
  ++world_->generation;
}

void Placement::RemoveResourceSlice(const std::string& name) {
  world_->catalog.RemoveSlice(name);
  ++world_->generation;
}

void Placement::SetResourceClaim(ResourceClaim claim) {
  world_->device_holders.SetClaim(std::move(claim));
  ++world_->generation;
}

void Placement::RemoveResourceClaim(const std::string& full_name) {
  world_->device_holders.RemoveClaim(full_name);
  ++world_->generation;
}

void Placement::Promise(const PodUid& uid, const DevicePlan& devices) {
  world_->generation += world_->device_holders.Promise(uid, devices.claims);
}

void Placement::OccupyUnseen(const PodUid& stand_in, const std::string& slurm_node) {
  world_->device_holders.SeatUnseen(stand_in, slurm_node);
}

bool Placement::UsesDra(const Pod& pod) const { return !placement::Wants(*world_, pod).empty(); }

tl::expected<std::vector<Gres>, DeviceProblem> Placement::GresOf(const Pod& pod) const {
  const placement::Wants wants(*world_, pod);
  if (wants.problem) return tl::unexpected(*wants.problem);
  return wants.ToGres();
}

bool Placement::GetsGpusByDra(const Pod& pod, const JobRequest& request,
                              const std::vector<std::string>& within) const {
  const placement::Wants wants(*world_, pod);
  if (wants.empty() || wants.ClaimsGpus()) return wants.ClaimsGpus();
  world_->RefreshMapping();
  const std::vector<std::string> partitions = world_->PartitionsOf(request);
  const std::set<std::string_view> allowed(within.begin(), within.end());
  bool any = false;
  for (const placement::Slot* slot : world_->slots) {
    if (!slot->host || !slot->InAny(partitions) || !placement::Selects(pod, *slot->host->node))
      continue;
    if (!allowed.empty() && !allowed.contains(slot->node.name)) continue;
    if (slot->host->allocatable.Gpus() > 0) return false;
    any = any || !placement::PluginChoosesGpus(*world_, pod, *slot->host);
  }
  return any;
}

std::uint32_t Placement::MostPluginGpus(const Pod& pod, const JobRequest& request,
                                        const std::vector<std::string>& within) const {
  world_->RefreshMapping();
  const std::vector<std::string> partitions = world_->PartitionsOf(request);
  std::uint32_t most = 0;
  for (const placement::Slot* slot : world_->slots) {
    if (slot->node.gpus <= most || slot->node.external || !slot->InAny(partitions)) continue;
    if (!within.empty() && std::ranges::count(within, slot->node.name) == 0) continue;
    // Nothing is known of a cloud node's Node until it has booted.
    const bool may_have_plugin = slot->host == nullptr
                                     ? slot->node.cloud
                                     : placement::Selects(pod, *slot->host->node) &&
                                           placement::PluginChoosesGpus(*world_, pod, *slot->host);
    if (may_have_plugin) most = slot->node.gpus;
  }
  return most;
}

std::optional<JobId> Placement::FindGpuRival(const Pod& pod, const std::string& slurm_node) const {
  world_->RefreshMapping();
  const placement::Slot* slot = world_->FindSlot(slurm_node);
  if (!slot || !slot->host || !pod.extended_claim.empty()) return std::nullopt;
  for (const placement::Slot* sibling : slot->host->slots) {
    if (!sibling->native_gpus.empty() && placement::PluginChoosesGpus(*world_, pod, *slot->host)) {
      return sibling->native_gpus.front().job;
    }
  }
  return std::nullopt;
}

std::optional<GpuLayout> Placement::LayoutOfGpus(const std::string& slurm_node) const {
  world_->RefreshMapping();
  const placement::Slot* slot = world_->FindSlot(slurm_node);
  if (!slot || !slot->host) return std::nullopt;
  const placement::Inventory& inventory = world_->catalog.InventoryOf(*slot->host->node);
  if (!inventory.HasGpus()) return std::nullopt;
  return GpuLayout{placement::Disagreement(*slot, inventory, kGpuGres)};
}

bool Placement::HasUnknownDeviceHolder(const std::string& slurm_node) const {
  return world_->device_holders.HasUnknownHolder(slurm_node);
}

std::string Placement::DoubtOfGpuIndexes(const std::string& slurm_node) const {
  world_->RefreshMapping();
  const placement::Slot* slot = world_->FindSlot(slurm_node);
  return slot && slot->host ? std::string(placement::DoubtOfIndexes(*world_, *slot)) : "";
}

std::vector<const ResourceClaim*> Placement::ClaimsReservedFor(const PodUid& uid) const {
  return world_->device_holders.ReservedFor(uid);
}

}  // namespace berth
