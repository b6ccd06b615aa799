#include "bridge/policy/grace_period.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth {
namespace {

// Berth must have drained the node before Slurm kills the guard.
constexpr Seconds kTimeToDrain{10};

std::string LowerItTo(Seconds longest, const Profile& profile, const Pod& pod) {
  return fmt::format("set it to {} or less{}", longest.count(),
                     profile.grace_period == pod.grace_period ? " in profile " + profile.name : "");
}

}  // namespace

GraceRule GraceRuleOf(const Config& config, const Profile* profile) {
  const GraceSettings own = profile != nullptr ? profile->grace : GraceSettings();
  return {own.over_kill_wait.value_or(config.grace.over_kill_wait.value()),
          own.max.value_or(config.grace.max.value())};
}

Seconds LongestGracePeriod(const Config& config, Seconds kill_wait) {
  return kill_wait - config.scheduler.termination_offset - Seconds(1);
}

std::optional<Seconds> LoweredGracePeriod(const Config& config, const Profile* profile,
                                          Seconds kill_wait) {
  const Seconds longest = LongestGracePeriod(config, kill_wait);
  const GraceRule rule = GraceRuleOf(config, profile);
  const bool refused =
      kDefaultGracePeriod > longest &&
      (rule.over_kill_wait == OverKillWait::kRefuse || kDefaultGracePeriod > rule.max);
  return refused && longest >= Seconds(0) ? std::optional(longest) : std::nullopt;
}

Seconds LongestStop(const Config& config, Seconds kill_wait) {
  const auto under = [&](const Profile* profile) {
    const GraceRule rule = GraceRuleOf(config, profile);
    return rule.over_kill_wait == OverKillWait::kRefuse ? kill_wait : std::max(kill_wait, rule.max);
  };
  Seconds longest = under(nullptr);
  for (const auto& [name, profile] : config.profiles) longest = std::max(longest, under(&profile));
  return longest;
}

Seconds LongestHold(const Config& config, const GraceRule& rule,
                    std::optional<Seconds> epilog_timeout) {
  if (!epilog_timeout) return rule.max;
  return std::min(rule.max, LongestGracePeriod(config, *epilog_timeout - kTimeToDrain));
}

void CheckGracePeriod(const Config& config, const Profile& profile, const Pod& pod,
                      const Surroundings& surroundings, Findings& findings) {
  const Seconds longest = LongestGracePeriod(config, surroundings.kill_wait);
  if (pod.grace_period <= longest) return;
  const GraceRule rule = GraceRuleOf(config, &profile);
  if (rule.over_kill_wait == OverKillWait::kRefuse || longest < Seconds(0)) {
    const std::string fix =
        longest < Seconds(0)
            ? "raise KillWait or lower scheduler.terminationOffset"
            : LowerItTo(longest, profile, pod) +
                  ", or have Berth's gracePeriod.overKillWait set to shorten or hold";
    findings.problems.push_back(fmt::format(
        "terminationGracePeriodSeconds is {}, but must be less than {} (Slurm's KillWait of {} s "
        "minus the termination offset of {} s): {}",
        pod.grace_period.count(), longest.count() + 1, surroundings.kill_wait.count(),
        config.scheduler.termination_offset.count(), fix));
  } else if (pod.grace_period > rule.max) {
    findings.problems.push_back(fmt::format(
        "terminationGracePeriodSeconds is {}, and Berth's gracePeriod.max is {} s: {}, or have "
        "that raised",
        pod.grace_period.count(), rule.max.count(),
        LowerItTo(std::max(rule.max, longest), profile, pod)));
  } else if (rule.over_kill_wait == OverKillWait::kHold) {
    const Seconds held = std::max(
        longest,
        surroundings.guarded ? LongestHold(config, rule, surroundings.epilog_timeout) : Seconds(0));
    if (pod.grace_period <= held) return;
    findings.warnings.push_back(fmt::format(
        "if Slurm ends the job without notice, the pod gets {} s of its grace period of {}: {}",
        held.count(), pod.grace_period.count(),
        surroundings.guarded
            ? "Slurm's Epilog time-out allows no longer a hold"
            : "gracePeriod.overKillWait: hold needs allocation placeholders, and so the guard"));
  }
}

}  // namespace berth
