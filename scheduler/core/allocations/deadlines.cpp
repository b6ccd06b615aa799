#include "scheduler/core/allocations/deadlines.h"

#include <algorithm>

#include "bridge/policy/grace_period.h"

namespace berth::core {
namespace {

// Slurm kills a batch script at KillWait, so the drain must be in place before then.
constexpr Seconds kBatchDrainLead{2};

}  // namespace

Seconds Deadlines::KillWait() const {
  return std::min(slurm_.KillWait(), slurm_.Settings()->kill_wait);
}

bool Deadlines::OutlastsKillWait(Seconds grace_period) const {
  return grace_period > LongestGracePeriod(context_.config, KillWait());
}

Seconds Deadlines::AllowanceFor(const Job& job, const Pod& pod) const {
  // A grace period of 0 would delete the pod's object without waiting for its containers.
  const Seconds usual = std::max(LongestGracePeriod(context_.config, KillWait()), Seconds(1));
  if (!OutlastsKillWait(pod.grace_period) || slurm_.ScriptHolds(job)) return usual;
  const GraceRule rule = GraceRuleOf(context_.config, context_.ProfileFor(pod));
  if (rule.over_kill_wait != OverKillWait::kHold) return usual;
  const auto epilog_timeout = job.external ? std::nullopt : slurm_.Settings()->epilog_timeout;
  return std::max(usual, LongestHold(context_.config, rule, epilog_timeout));
}

std::optional<Time> Deadlines::EarlyStopOf(const Allocation& allocation, const Pod& pod) const {
  const Job& job = allocation.Record();
  if (!job.end || !allocation.Is(AllocationState::kReady) || !OutlastsKillWait(pod.grace_period))
    return std::nullopt;
  const GraceRule rule = GraceRuleOf(context_.config, context_.ProfileFor(pod));
  if (rule.over_kill_wait == OverKillWait::kRefuse) return std::nullopt;
  const Time in_time =
      *job.end + LongestGracePeriod(context_.config, KillWait()) - pod.grace_period;
  // Under a short limit, a pod would otherwise be told to stop as soon as it had started.
  return job.preempting
             ? in_time
             : std::max(in_time, Halfway(job.start.value_or(allocation.InStateSince()), *job.end));
}

std::optional<Seconds> Deadlines::ShortenedGraceOf(const Allocation& allocation,
                                                   const Seat& seat) const {
  const Job& job = allocation.Record();
  const Pod& pod = *seat.pod;
  if (!seat.MayRun() || !OutlastsKillWait(pod.grace_period)) return std::nullopt;
  // A pod that was admitted under a longer KillWait keeps its period, and its node is drained.
  const GraceRule rule = GraceRuleOf(context_.config, context_.ProfileFor(pod));
  if (rule.over_kill_wait == OverKillWait::kRefuse) return std::nullopt;
  Seconds time = AllowanceFor(job, pod);
  if (!HeldUntil(allocation, seat)) {
    if (!job.end) return std::nullopt;
    time += std::max(std::chrono::ceil<Seconds>(*job.end - context_.Now()), Seconds(0));
  }
  return time < pod.grace_period ? std::optional(time) : std::nullopt;
}

Seconds Deadlines::LongestHoldFor(const Job& job, const Seat& seat) const {
  if (!seat.pod) return KillWait();
  return std::max(KillWait(),
                  AllowanceFor(job, *seat.pod) + context_.config.scheduler.termination_offset);
}

// With no slurmd, Berth holds the seat by binding nothing to it. A drain at once would send the job
// that preempted this one to preempt another.
std::optional<Time> Deadlines::HeldUntil(const Allocation& allocation, const Seat& seat) const {
  const std::optional<Time> by_slurm = HeldBySlurmUntil(allocation, seat);
  const SlurmNode* node =
      by_slurm && allocation.Is(AllocationState::kRevoked) ? nodes_.Find(seat.slurm_node) : nullptr;
  if (node == nullptr || !node->external || !context_.config.nodes.external) return by_slurm;
  return allocation.InStateSince() + LongestHoldFor(allocation.Record(), seat);
}

std::optional<Time> Deadlines::HeldBySlurmUntil(const Allocation& allocation,
                                                const Seat& seat) const {
  const Job& job = allocation.Record();
  const Time now = context_.Now();
  if (allocation.Is(AllocationState::kUnconfirmed)) return std::nullopt;
  if (allocation.Is(AllocationState::kEnding, AllocationState::kEnded) || allocation.IsLost())
    return now;
  if (seat.is_surplus || !allocation.Grants(seat.slurm_node, {})) return now;
  if (job.state == JobState::kRunning) {
    if (!seat.pod || !allocation.IsDescribed()) return std::nullopt;
    const bool fits = seat.portion ? allocation.IsLive() || allocation.seats.FitIn(job)
                                   : Covers(job.per_node, NeedsOf(*seat.pod));
    return fits ? std::nullopt : std::optional(now);
  }
  // A component that outlasts another may yet end with the script that they share.
  const Job& own = job.On(seat.slurm_node);
  if (!own.completing && own.state != JobState::kRunning) return now;
  const Time seen = allocation.SeenEndingAt().value_or(allocation.InStateSince());
  return std::min(seen, job.end.value_or(now)) + LongestHoldFor(job, seat) -
         (slurm_.ScriptHolds(job) ? kBatchDrainLead : Seconds(0));
}

std::optional<Time> Deadlines::UnseenStoppedBy(const Allocation& allocation,
                                               const Seat& seat) const {
  // A forged mark could name any grace period; a real one was under the limits of its day.
  const Seconds longest =
      std::max(slurm_.KillWait() * (allocation.Is(AllocationState::kUnclaimed) ? 10 : 1),
               slurm_.LongestStop());
  const Duration wait = std::min(allocation.Mark().grace_period, longest) + kForceDeleteMargin;
  const LateBindings& late = context_.late_bindings;
  const bool may_be_pooled = allocation.Rules().takes_any_pod || allocation.Key().value.empty();
  const Time since = may_be_pooled ? std::max(seat.since, late.LastLoss()) : seat.since;
  const auto node = context_.placement.NodeOf(seat.slurm_node);
  // Most such pods never existed, and without a Node nothing would ever say so.
  const auto stopped_by =
      node ? nodes_.StoppedBy(seat.slurm_node, *node, since, wait) : std::optional(since + wait);
  if (!stopped_by || !may_be_pooled || !late.MayCome()) return stopped_by;
  return std::max(*stopped_by, context_.Now() + Seconds(1));
}

}  // namespace berth::core
