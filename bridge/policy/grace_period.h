#pragma once

#include "bridge/policy/config.h"
#include "bridge/policy/resolve.h"

// How long a pod may take to stop.
namespace berth {

// Kubernetes' own. It is filled in before admission, so it reads as "not given".
inline constexpr Seconds kDefaultGracePeriod{30};

struct GraceRule {
  OverKillWait over_kill_wait = OverKillWait::kRefuse;
  Seconds max{0};  // The longest that `shorten` and `hold` accept.
};

// `profile` may be null.
GraceRule GraceRuleOf(const Config& config, const Profile* profile);

// The longest that fits under KillWait. Negative when KillWait leaves no time at all.
Seconds LongestGracePeriod(const Config& config, Seconds kill_wait);

// What admission makes of the default, if that would be refused. `profile` may be null.
std::optional<Seconds> LoweredGracePeriod(const Config& config, const Profile* profile,
                                          Seconds kill_wait);

// No pod that this configuration admits takes longer to stop.
Seconds LongestStop(const Config& config, Seconds kill_wait);

// The longest grace period that the guard can hold a node for, where Slurm ends an Epilog after
// `epilog_timeout`.
Seconds LongestHold(const Config& config, const GraceRule& rule,
                    std::optional<Seconds> epilog_timeout);

void CheckGracePeriod(const Config& config, const Profile& profile, const Pod& pod,
                      const Surroundings& surroundings, Findings& findings);

}  // namespace berth
