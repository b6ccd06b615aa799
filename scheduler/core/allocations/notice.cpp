// An end that Slurm gives notice of, and the time that a pod gets to stop.

#include <fmt/format.h>

#include <algorithm>

#include "bridge/policy/grace_period.h"
#include "scheduler/core/allocations/allocation.h"

namespace berth::core {

Seconds Allocation::KillWait() const {
  return std::min(slurm_.KillWait(), slurm_.Settings()->kill_wait);
}

bool Allocation::OutlastsKillWait(Seconds grace_period) const {
  return grace_period > LongestGracePeriod(context_.config, KillWait());
}

Seconds Allocation::AllowanceFor(const Pod& pod) const {
  // A grace period of 0 would delete the pod's object without waiting for its containers.
  const Seconds usual = std::max(LongestGracePeriod(context_.config, KillWait()), Seconds(1));
  if (!OutlastsKillWait(pod.grace_period) || job_.kind == PlaceholderKind::kBatch) return usual;
  const GraceRule rule = GraceRuleOf(context_.config, context_.ProfileFor(pod));
  if (rule.over_kill_wait != OverKillWait::kHold) return usual;
  const auto epilog_timeout = job_.external ? std::nullopt : slurm_.Settings()->epilog_timeout;
  return std::max(usual, LongestHold(context_.config, rule, epilog_timeout));
}

std::optional<Time> Allocation::EarlyStopOf(const Pod& pod) const {
  if (!job_.end || !Is(State::kReady) || !OutlastsKillWait(pod.grace_period)) return std::nullopt;
  const GraceRule rule = GraceRuleOf(context_.config, context_.ProfileFor(pod));
  if (rule.over_kill_wait == OverKillWait::kRefuse) return std::nullopt;
  const Time in_time =
      *job_.end + LongestGracePeriod(context_.config, KillWait()) - pod.grace_period;
  // Under a short limit, a pod would otherwise be told to stop as soon as it had started.
  return job_.preempting ? in_time
                         : std::max(in_time, Halfway(job_.start.value_or(since_), *job_.end));
}

std::optional<Seconds> Allocation::ShortenedGraceOf(const Seat& seat) const {
  const Pod& pod = *seat.pod;
  if (!seat.MayRun() || !OutlastsKillWait(pod.grace_period)) return std::nullopt;
  // A pod that was admitted under a longer KillWait keeps its period, and its node is drained.
  const GraceRule rule = GraceRuleOf(context_.config, context_.ProfileFor(pod));
  if (rule.over_kill_wait == OverKillWait::kRefuse) return std::nullopt;
  Seconds time = AllowanceFor(pod);
  if (!HeldUntil(seat)) {
    if (!job_.end) return std::nullopt;
    time += std::max(std::chrono::ceil<Seconds>(*job_.end - context_.Now()), Seconds(0));
  }
  return time < pod.grace_period ? std::optional(time) : std::nullopt;
}

std::string Allocation::DescribeComingEnd() const {
  return fmt::format("Slurm job {} {} at {}", identity_.id.value,
                     job_.preempting ? "will be preempted" : "reaches its time limit",
                     FormatTime(*job_.end));
}

Reason Allocation::ReasonForEarlyStop() const {
  return {job_.preempting ? Cause::kJobPreempted : Cause::kJobTimedOut,
          DescribeComingEnd() + ", and the pod needs the time until then to stop"};
}

std::string AdviceOnTimeLimit(const Pod& pod) {
  const auto mark = ReadPodMark(pod);
  if (mark && mark->replace_before_time_limit) return "";
  return fmt::format(
      ". To have a controller's pods replaced ahead of the limit, one after another, give its pod "
      "template the annotation {}: replace",
      names::kBeforeTimeLimit);
}

void Allocation::AdvanceWarnings() {
  if (!used_ || !job_.end || !Is(State::kReady)) return;
  const Cause coming = job_.preempting ? Cause::kJobPreempted : Cause::kJobTimedOut;
  const Time due = *job_.end - context_.config.scheduler.time_limit_warning;
  if (warned_of_ == coming || (!job_.preempting && context_.WaitUntil(Key(), due))) return;
  warned_of_ = coming;
  Log("warned of the end of placeholder", {{"reason", DescribeComingEnd()}});
  for (const auto& [uid, seat] : seats.All()) {
    if (!seat.pod || !seat.MayRun()) continue;
    const auto early = EarlyStopOf(*seat.pod);
    context_.Warn(seat.pod, job_.preempting ? "SlurmPreemptionWarning" : "SlurmTimeLimitWarning",
                  fmt::format("{}, and the pod will be deleted {}{}", DescribeComingEnd(),
                              early ? "at " + FormatTime(std::max(*early, context_.Now())) : "then",
                              job_.preempting ? "" : AdviceOnTimeLimit(*seat.pod)));
  }
}

}  // namespace berth::core
