#include "issuer/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/policy/access.h"

namespace berth::issuer {

Verdict<void> JudgeUser(std::uint32_t uid, const UserList& users, const Surroundings& site) {
  if (uid == 0 || uid == site.slurm_user_id || uid == kIssuerUid)
    return Refuse(
        403,
        fmt::format("uid {} is root, SlurmUser or Berth's own: run this as an ordinary user", uid));
  const auto is_caller = [&](const std::string& name) { return IdOfName({name}, site) == uid; };
  if (Allows(users.ranges, uid) || std::ranges::any_of(users.named, is_caller)) return {};
  return Refuse(
      403,
      fmt::format("uid {} is not one of Berth's credentials.users: have an administrator list it",
                  uid));
}

Verdict<JobId> Gate::Admit(const Signed& request, Time now) {
  Time& served_until = served_until_[request.uid];
  if (served_until - now >= kBurst * kSpacing)
    return Refuse(429, fmt::format("uid {} asks for more than {} tokens a second", request.uid,
                                   Seconds(1) / kSpacing));
  served_until = std::max(served_until, now) + kSpacing;

  const auto said = ReadStatement(request.payload, kTokenRequest, certificate_);
  if (!said) return Refuse(401, "the credential was made for something else");
  if (said->time > now || said->time < now - kFreshFor)
    return Refuse(401, "the credential is stale");
  seen_.erase(seen_.begin(), seen_.lower_bound({now - kFreshFor, 0, ""}));
  if (!seen_.emplace(said->time, request.uid, said->nonce).second)
    return Refuse(401, "the credential has been used before");
  return said->job;
}

}  // namespace berth::issuer
