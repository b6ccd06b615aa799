#include "scheduler/core/pods/preparation.h"

#include <algorithm>
#include <utility>

namespace berth::core {
namespace {

constexpr Seconds kBetweenVolumeWrites{2};
// How long the watch may take to show a write before that is tried again.
constexpr Seconds kWatchTime{2};

bool IsEmpty(const PrepareDevices& writes) {
  return writes.to_release.empty() && writes.to_reserve.empty() && !writes.to_name;
}

bool RunsWith(const Pod& pod, const ResourceClaim& claim) {
  return !pod.node_name.empty() &&
         (claim.name == pod.extended_claim ||
          std::ranges::count(pod.resource_claims, claim.name, &PodClaim::claim) > 0);
}

}  // namespace

void Preparation::Advance(const PodPtr& pod, Fit& fit) {
  WriteVolumes(pod, fit.volume_steps);
  if (fit.verdict != Fit::Verdict::kFits) return;
  if (!fit.devices.warning.empty() && !std::exchange(warned_, true)) {
    context_.Warn(pod, "DevicesNotInjected", fit.devices.warning);
  }
  PrepareDevices writes = WritesFor(pod, fit.devices);
  if (IsEmpty(writes)) return;
  Send(std::move(writes));
  fit.verdict = Fit::Verdict::kWait;
  fit.why = refusal_.empty() ? "writing the pod's resource claims"
                             : "Berth could not write the pod's resource claims: " + refusal_;
}

PrepareDevices Preparation::WritesFor(const PodPtr& pod, const DevicePlan& plan) {
  PrepareDevices writes{pod};
  for (const ResourceClaim* claim : context_.placement.ClaimsReservedFor(pod->uid)) {
    const auto is_it = [&](const ClaimPlan& it) { return it.claim.name == claim->name; };
    if (claim->ns == pod->ns && !RunsWith(*pod, *claim) &&
        std::ranges::none_of(plan.claims, is_it)) {
      writes.to_release.push_back(*claim);
    }
  }
  for (const ClaimPlan& step : plan.claims) {
    const ResourceClaim& claim = step.claim;
    const bool reserved = claim.IsReservedFor(pod->uid);
    const bool is_wrong = claim.allocation && claim.allocation->devices != step.allocation.devices;
    if (!reserved) seen_free_.insert(claim.name);
    if (is_wrong || !seen_free_.contains(claim.name)) {
      writes.to_release.push_back(claim);
    } else if (!reserved) {
      writes.to_reserve.push_back(step);
    }
  }
  // While its Binding waits, a pod that has left DRA behind must stop naming a claim.
  if (pod->extended_claim != plan.extended.name) writes.to_name = plan.extended;
  return writes;
}

void Preparation::ReleaseClaims(const PodPtr& pod) {
  PrepareDevices writes = WritesFor(pod, {});
  writes.to_name.reset();
  if (IsEmpty(writes)) return;
  Send(std::move(writes));
  context_.agenda.TouchWhenPlacementChanges(key_);
}

bool Preparation::IsBehindOwnWrites(const PrepareDevices& writes) const {
  const auto is_behind = [&](const std::string& name, std::uint64_t version) {
    return written_versions_.contains(name) && version < written_versions_.at(name);
  };
  const auto is_old = [&](const ResourceClaim& it) {
    return is_behind(it.name, it.resource_version);
  };
  return is_behind("", writes.pod->resource_version) ||
         std::ranges::any_of(writes.to_release, is_old) ||
         std::ranges::any_of(writes.to_reserve, is_old, &ClaimPlan::claim);
}

void Preparation::Send(PrepareDevices writes) {
  if (IsBehindOwnWrites(writes) && context_.WaitUntil(key_, written_at_ + kWatchTime)) return;
  if (!context_.TryBegin(key_, devices_)) return;
  for (const ResourceClaim& claim : writes.to_release) seen_free_.erase(claim.name);
  context_.Ask(std::move(writes));
}

void Preparation::WriteVolumes(const PodPtr& pod, const std::vector<VolumeStep>& steps) {
  if (!steps.empty() && context_.TryBegin(key_, volumes_)) {
    context_.Ask(PrepareVolumes{pod->uid, steps});
  }
}

void Preparation::Handle(const PodPtr& pod, const VolumesPrepared& event) {
  // The claim is bound some time after a write that works, so that too is followed by a pause.
  volumes_.Fail(context_.Now(), kBetweenVolumeWrites, kBetweenVolumeWrites);
  if (!event.result && event.result.error().IsObjection() &&
      volumes_.RememberRefusal(event.result.error().message)) {
    context_.ReportRefusal(pod, "prepare the pod's volume", event.result.error().message);
  }
}

void Preparation::Handle(const PodPtr& pod, const DevicesPrepared& event) {
  written_versions_ = event.versions;
  written_at_ = context_.Now();
  refusal_.clear();
  if (event.result) return devices_.Succeed();
  const ApiError& error = event.result.error();
  const bool conflict = error.kind == ApiError::Kind::kConflict;
  devices_.Fail(context_.Now(), Duration(conflict ? 20 : 250), Seconds(5));
  if (!error.IsObjection()) return;
  refusal_ = error.message;
  if (devices_.RememberRefusal(refusal_)) {
    context_.ReportRefusal(pod, "write the pod's resource claims", refusal_);
  }
}

}  // namespace berth::core
