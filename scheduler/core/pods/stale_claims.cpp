#include "scheduler/core/pods/stale_claims.h"

namespace berth::core {
namespace {

// The controller may learn of the pod's end later than Berth, so one nudge may not be enough.
constexpr Duration kFirstLookAtClaim{200};
constexpr Seconds kLongestBetweenLooks{30};

}  // namespace

void StaleClaims::Observe(const ResourceClaim& claim) {
  const std::string name = claim.FullName();
  if (!claim.is_extended || !claim.IsReservedFor(claim.owner) ||
      !InScope(context_.config, claim.ns))
    return Forget(name);
  if (claims_.contains(name) && claims_.at(name).owner == claim.owner) return;
  claims_[name] = {{claim.ns, claim.name}, claim.owner};
  LookLater(name);
}

void StaleClaims::Forget(const std::string& full_name) {
  claims_.erase(full_name);
  due_.Cancel(full_name);
}

void StaleClaims::NoteEnd(const PodUid& pod) {
  for (const ResourceClaim* claim : context_.placement.ClaimsReservedFor(pod)) {
    if (!claims_.contains(claim->FullName())) continue;
    claims_.at(claim->FullName()).pause.ForgetFailures();
    LookLater(claim->FullName());
  }
}

void StaleClaims::Advance() {
  while (const auto name = due_.TakeDue(context_.Now())) {
    const Watched& claim = claims_.at(*name);
    if (!context_.placement.TakesRoom(claim.owner)) context_.Ask(claim.nudge);
    LookLater(*name);
  }
}

void StaleClaims::LookLater(const std::string& full_name) {
  Backoff& pause = claims_.at(full_name).pause;
  pause.Fail(context_.Now(), kFirstLookAtClaim, kLongestBetweenLooks);
  due_.Set(full_name, pause.Until());
}

}  // namespace berth::core
