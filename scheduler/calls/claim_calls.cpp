// The writes to a pod's resource claims. They may stop after any one of them: a claim has devices
// only while it has the finalizer and a reservation, so Kubernetes frees them when the pod goes.

#include <algorithm>

#include "scheduler/calls/perform.h"

namespace berth::calls {
namespace {

ApiResult<ResourceClaim> Release(Kubernetes& api, const Pod& pod, ResourceClaim claim) {
  std::erase_if(claim.reserved_for, [&](const Consumer& it) { return it.uid == pod.uid; });
  if (claim.reserved_for.empty()) claim.allocation.reset();
  // The finalizer stays. Kubernetes removes it from a claim that is deleted and not reserved.
  return api.SetStatus(claim, /*allocation_is_new=*/false);
}

ApiResult<ResourceClaim> Protect(Kubernetes& api, const Pod& pod, ResourceClaim claim) {
  if (std::ranges::count(claim.finalizers, kClaimFinalizer) > 0) return claim;
  claim.finalizers.emplace_back(kClaimFinalizer);
  return claim.uid.empty() ? api.CreateExtendedClaim(pod, claim) : api.SetFinalizers(claim);
}

ApiResult<ResourceClaim> Reserve(Kubernetes& api, const Pod& pod, const ClaimPlan& plan) {
  return Protect(api, pod, plan.claim).and_then([&](ResourceClaim claim) {
    const bool is_new = !claim.allocation;
    if (is_new) claim.allocation = plan.allocation;
    claim.reserved_for.push_back({"", "pods", pod.name, pod.uid});
    return api.SetStatus(claim, is_new);
  });
}

ApiResult<PodPtr> Name(Kubernetes& api, const Pod& pod, const ExtendedClaim& claim) {
  ApiResult<PodPtr> named = api.NameExtendedClaim(pod, claim);
  if (!named || (*named)->extended_claim == claim.name) return named;
  return tl::unexpected(ApiError{ApiError::Kind::kRefused,
                                 "the API server drops status.extendedResourceClaimStatus: turn on "
                                 "the feature gate DRAExtendedResource"});
}

}  // namespace

core::DevicesPrepared Perform(Kubernetes& api, const core::PrepareDevices& action) {
  const Pod& pod = *action.pod;
  core::DevicesPrepared answer{pod.uid};
  const auto note = [&](const ResourceClaim& now) {
    answer.versions[now.name] = now.resource_version;
  };
  for (const ResourceClaim& claim : action.to_release) {
    if (answer.result) answer.result = Release(api, pod, claim).map(note);
  }
  for (const ClaimPlan& plan : action.to_reserve) {
    if (answer.result) answer.result = Reserve(api, pod, plan).map(note);
  }
  if (answer.result && action.to_name) {
    answer.result = Name(api, pod, *action.to_name).map([&](const PodPtr& now) {
      answer.versions[""] = now->resource_version;
    });
  }
  return answer;
}

}  // namespace berth::calls
