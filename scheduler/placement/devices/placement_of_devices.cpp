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

void Placement::SetResourceSlice(ResourceSlice slice) {
  world_->catalog.SetSlice(std::move(slice));
  ++world_->generation;
}

void Placement::RemoveResourceSlice(const std::string& name) {
  world_->catalog.RemoveSlice(name);
  ++world_->generation;
}

void Placement::SetResourceClaim(ResourceClaim claim) {
  world_->ledger.SetClaim(std::move(claim));
  ++world_->generation;
}

void Placement::RemoveResourceClaim(const std::string& full_name) {
  world_->ledger.RemoveClaim(full_name);
  ++world_->generation;
}

void Placement::Promise(const PodUid& uid, const DevicePlan& devices) {
  world_->generation += world_->ledger.Promise(uid, devices.claims);
}

void Placement::OccupyUnseen(const PodUid& stand_in, const std::string& slurm_node) {
  world_->ledger.SeatUnseen(stand_in, slurm_node);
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
  GpuLayout layout{.problem = placement::Disagreement(*slot, inventory, kGpuGres)};
  for (const std::size_t place : inventory.by_gres.find(kGpuGres)->second) {
    layout.names.push_back(inventory.devices[place].id.name);
    layout.has_mig = layout.has_mig || !inventory.devices[place].MigProfile().empty();
  }
  return layout;
}

std::vector<const ResourceClaim*> Placement::ClaimsReservedFor(const PodUid& uid) const {
  return world_->ledger.ReservedFor(uid);
}

}  // namespace berth
