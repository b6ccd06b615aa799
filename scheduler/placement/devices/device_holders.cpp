#include "scheduler/placement/devices/device_holders.h"

#include <algorithm>
#include <utility>

namespace berth::placement {

void DeviceHolders::SetClaim(ResourceClaim claim) {
  const std::string name = claim.FullName();
  RemoveClaim(name);
  const ResourceClaim& kept = claims_[name] = std::move(claim);
  Index(kept, /*add=*/true);
  for (const Consumer& consumer : kept.reserved_for) Learn(consumer.uid, kept);
}

void DeviceHolders::RemoveClaim(const std::string& full_name) {
  const auto found = claims_.find(full_name);
  if (found == claims_.end()) return;
  Index(found->second, /*add=*/false);
  claims_.erase(found);
}

void DeviceHolders::Index(const ResourceClaim& claim, bool add) {
  for (const Consumer& consumer : claim.reserved_for) {
    auto& reserved = reservations_[consumer.uid];
    reserved[claim.FullName()] = &claim;
    if (!add) reserved.erase(claim.FullName());
    if (reserved.empty()) reservations_.erase(consumer.uid);
  }
  if (!claim.allocation) return;
  for (const AllocatedDevice& device : claim.allocation->devices) {
    holders_[device.id].claims.insert(&claim);
    if (!add) holders_[device.id].claims.erase(&claim);
    DropIfFree(device.id);
  }
}

void DeviceHolders::Seat(const Pod& pod, const std::string& slurm_node) {
  if (pod.node_name.empty() || (pod.resource_claims.empty() && pod.extended_claim.empty())) return;
  SeatRecord& seat = seats_[pod.uid];
  seat.slurm_node = slurm_node;
  const auto expect = [&](const std::string& claim) {
    if (claim.empty() || seat.claims.contains(pod.ns + "/" + claim)) return;
    seat.unknown.insert(pod.ns + "/" + claim);
    unknown_holders_.emplace(slurm_node, pod.uid);
  };
  for (const PodClaim& entry : pod.resource_claims) expect(entry.claim);
  expect(pod.extended_claim);
  for (const ResourceClaim* claim : ReservedFor(pod.uid)) Learn(pod.uid, *claim);
}

void DeviceHolders::Learn(const PodUid& pod, const ResourceClaim& claim) {
  const auto found = seats_.find(pod);
  if (found == seats_.end() || !claim.allocation) return;
  SeatRecord& seat = found->second;
  if (seat.unknown.erase(claim.FullName()) == 0) return;
  Hold(pod, claim.FullName(), *claim.allocation);
  if (seat.unknown.empty()) unknown_holders_.erase({seat.slurm_node, pod});
}

void DeviceHolders::SeatUnseen(const PodUid& stand_in, const std::string& slurm_node) {
  seats_[stand_in].slurm_node = slurm_node;
  unknown_holders_.emplace(slurm_node, stand_in);
}

bool DeviceHolders::Promise(const PodUid& pod, const std::vector<ClaimPlan>& claims) {
  const auto is_promised = [&](const ClaimPlan& plan) {
    const auto& seats = SeatsOn(plan.claim.FullName());
    return seats.contains(pod) && seats.at(pod).devices == plan.allocation.devices;
  };
  const std::size_t before = seats_.contains(pod) ? seats_.at(pod).claims.size() : 0;
  if (claims.size() == before && std::ranges::all_of(claims, is_promised)) return false;
  LetGo(pod);
  for (const ClaimPlan& plan : claims) Hold(pod, plan.claim.FullName(), plan.allocation);
  return true;
}

bool DeviceHolders::Unseat(const PodUid& pod) {
  if (!seats_.contains(pod)) return false;
  LetGo(pod);
  unknown_holders_.erase({seats_.at(pod).slurm_node, pod});
  seats_.erase(pod);
  return true;
}

void DeviceHolders::Hold(const PodUid& pod, const std::string& claim,
                         const DeviceAllocation& allocation) {
  seats_[pod].claims.insert(claim);
  seats_by_claim_[claim][pod] = allocation;
  for (const AllocatedDevice& device : allocation.devices) holders_[device.id].seats.insert(pod);
}

void DeviceHolders::LetGo(const PodUid& pod) {
  for (const std::string& claim : std::exchange(seats_[pod].claims, {})) {
    auto& seats = seats_by_claim_.at(claim);
    for (const AllocatedDevice& device : seats.at(pod).devices) {
      holders_[device.id].seats.erase(pod);
      DropIfFree(device.id);
    }
    seats.erase(pod);
    if (seats.empty()) seats_by_claim_.erase(claim);
  }
}

void DeviceHolders::DropIfFree(const DeviceId& device) {
  const Holders& holders = holders_.at(device);
  if (holders.claims.empty() && holders.seats.empty()) holders_.erase(device);
}

const ResourceClaim* DeviceHolders::Find(const std::string& full_name) const {
  const auto found = claims_.find(full_name);
  return found == claims_.end() ? nullptr : &found->second;
}

std::vector<const ResourceClaim*> DeviceHolders::ReservedFor(const PodUid& pod) const {
  std::vector<const ResourceClaim*> claims;
  if (const auto found = reservations_.find(pod); found != reservations_.end()) {
    for (const auto& [name, claim] : found->second) claims.push_back(claim);
  }
  return claims;
}

const DeviceHolders::Holders* DeviceHolders::HoldersOf(const DeviceId& device) const {
  const auto found = holders_.find(device);
  return found == holders_.end() ? nullptr : &found->second;
}

const std::map<PodUid, DeviceAllocation>& DeviceHolders::SeatsOn(
    const std::string& full_name) const {
  static const auto* const none = new std::map<PodUid, DeviceAllocation>();
  const auto found = seats_by_claim_.find(full_name);
  return found == seats_by_claim_.end() ? *none : found->second;
}

bool DeviceHolders::HasUnknownHolder(const std::string& slurm_node) const {
  const auto first = unknown_holders_.lower_bound({slurm_node, {}});
  return first != unknown_holders_.end() && (slurm_node.empty() || first->first == slurm_node);
}

}  // namespace berth::placement
