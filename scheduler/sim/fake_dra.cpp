#include "scheduler/sim/fake_dra.h"

#include <algorithm>

namespace berth::sim {
namespace {

ResourceClaim ClaimForOne(const std::string& name, const std::string& device_class) {
  return {.ns = "default", .name = name, .requests = {{"device", device_class}}};
}

core::Event Removal(const std::string& claim) {
  return core::ObjectDeleted{core::ObjectDeleted::Kind::kResourceClaim, "default/" + claim};
}

}  // namespace

DeviceId GpuAt(const std::string& node, std::uint32_t index) {
  return {kGpuClass, node,
          fmt::format("gpu-{}", node == "n2" ? kNodeSize.gpus - 1 - index : index)};
}

FakeDra::FakeDra(Timeline& timeline, const Site& site, FakeKubernetes& kubernetes)
    : timeline_(timeline), kubernetes_(kubernetes) {
  if (!site.dra) return;
  AddDriver();
  kubernetes.on_pod_change = [this] { ControlLater(); };
  for (const char* name : {kGpuClass, kChannelClass}) Publish(ClaimForOne(name, name));
}

void FakeDra::AddDriver() {
  const auto add = [&](auto object) {
    published_.emplace_back(core::ObjectChanged{std::move(object)});
  };
  for (const std::string name : {kGpuClass, kChannelClass}) {
    add(DeviceClass{.name = name,
                    .selectors = {fmt::format("device.driver == '{}'", name)},
                    .extended_resource = name == kGpuClass ? std::string(kNvidiaGpu) : ""});
  }
  for (const std::string node : kNodeNames) {
    ResourceSlice gpus{.name = node + "-gpus", .driver = kGpuClass, .pool = node, .node = node};
    for (std::uint32_t index = 0; index < kNodeSize.gpus; ++index) {
      gpus.devices.push_back(
          {GpuAt(node, index).name,
           {{"resource.kubernetes.io/pciBusID", fmt::format("0000:0{}:00.0", index)}}});
    }
    add(gpus);
    add(ResourceSlice{.name = node + "-channel",
                      .driver = kChannelClass,
                      .pool = node,
                      .node = node,
                      .devices = {{"channel-0"}}});
  }
}

const ResourceClaim& FakeDra::Publish(ResourceClaim claim) {
  claim.resource_version = history.size() + 1;
  if (claim.uid.empty()) claim.uid = fmt::format("claim-{}", history.size());
  timeline_.Trace("kube: claim {} has {} for {} pod(s)", claim.name,
                  claim.allocation ? claim.allocation->devices[0].id.pool + "/" +
                                         claim.allocation->devices[0].id.name
                                   : "nothing",
                  claim.reserved_for.size());
  removed_.erase(claim.name);
  changed_.insert(claim.name);
  history.emplace_back(core::ObjectChanged{claim});
  on_change();
  ControlLater();
  return claims[claim.name] = claim;
}

std::vector<const ResourceClaim*> FakeDra::ClaimsOf(const Pod& pod) const {
  std::vector<const ResourceClaim*> found;
  const auto add = [&](const std::string& name) {
    found.push_back(claims.contains(name) ? &claims.at(name) : nullptr);
  };
  for (const PodClaim& entry : pod.resource_claims) add(entry.claim);
  if (!pod.extended_claim.empty()) add(pod.extended_claim);
  return found;
}

std::vector<core::Event> FakeDra::List() const {
  std::vector<core::Event> events = published_;
  for (const auto& [name, claim] : claims) events.emplace_back(core::ObjectChanged{claim});
  for (const std::string& name : removed_) events.push_back(Removal(name));
  return events;
}

void FakeDra::ControlLater() {
  if (std::exchange(control_is_due_, true)) return;
  timeline_.After(timeline_.UpTo(timeline_.Percent(10) ? Seconds(5) : Duration(50)), [this] {
    control_is_due_ = false;
    for (const auto& [uid, life] : kubernetes_.pods) MakeClaimsOf(life);
    const std::set<std::string> changed = std::exchange(changed_, {});
    for (const auto& [name, claim] : std::map(claims)) {
      // As in 1.34, the end of such a claim's pod goes unnoticed.
      if (!claim.is_extended || claim.reserved_for.empty() || changed.contains(name))
        Collect(claim);
    }
  });
}

void FakeDra::MakeClaimsOf(const LifePtr& life) {
  for (PodClaim& entry : life->pod.resource_claims) {
    if (!entry.claim.empty() || !life->exists) continue;
    entry.claim = life->pod.uid.value + "-" + entry.name;
    ResourceClaim claim = ClaimForOne(entry.claim, entry.claim_template);
    claim.owner = life->pod.uid;
    Publish(claim);
    kubernetes_.Publish(life);
  }
}

// The controller goes by the pod's object, whether or not its containers have stopped.
bool FakeDra::IsDone(const PodUid& uid) const {
  const LifePtr life = kubernetes_.Find(uid);
  return !life || life->pod.Finished();
}

void FakeDra::Collect(ResourceClaim claim) {
  if (std::erase_if(claim.reserved_for, [&](const Consumer& it) { return IsDone(it.uid); }) > 0) {
    if (claim.reserved_for.empty() && std::erase(claim.finalizers, kClaimFinalizer) > 0) {
      claim.allocation.reset();
    }
    Publish(claim);
  } else if (claim.reserved_for.empty() && !claim.owner.value.empty() && IsDone(claim.owner)) {
    timeline_.Trace("kube: claim {} removed", claim.name);
    claims.erase(claim.name);
    removed_.insert(claim.name);
    history.push_back(Removal(claim.name));
    on_change();
  }
}

}  // namespace berth::sim
