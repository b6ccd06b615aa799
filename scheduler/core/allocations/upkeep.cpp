#include "scheduler/core/allocations/upkeep.h"

#include <algorithm>

#include "scheduler/core/explain/endings.h"

namespace berth::core {

void WarnOfComingEnd(Context& context, const Deadlines& deadlines, Allocation& allocation) {
  const Job& job = allocation.Record();
  if (!allocation.WasUsed() || !job.end || !allocation.Is(AllocationState::kReady)) return;
  const Time due = *job.end - context.config.scheduler.time_limit_warning;
  if (!job.preempting && context.WaitUntil(allocation.Key(), due)) return;
  if (!allocation.NoteWarning(job.preempting ? Cause::kJobPreempted : Cause::kJobTimedOut)) return;
  allocation.Log("warned of the end of placeholder", {{"reason", explain::ComingEnd(job)}});
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (!seat.pod || !seat.MayRun()) continue;
    auto early = deadlines.EarlyStopOf(allocation, *seat.pod);
    if (early) early = std::max(*early, context.Now());
    context.Ask(explain::WarningOfEnd(job, seat.pod, early));
  }
}

void AdvanceUnseenSeats(Context& context, const Deadlines& deadlines, Allocation& allocation) {
  const WorkloadKey& key = allocation.Key();
  std::vector<PodUid> stopped;
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (seat.pod) continue;
    const auto stopped_by = deadlines.UnseenStoppedBy(allocation, seat);
    const bool outlasts_hold =
        allocation.Record().completing &&
        deadlines.OutlastsKillWait(allocation.Mark().grace_period) &&
        !context.WaitUntil(key, deadlines.HeldUntil(allocation, seat).value_or(Time::max()));
    if ((!stopped_by || outlasts_hold) && seat.state.Is(SeatState::kTaken))
      allocation.DrainFor(uid);
    if (!context.WaitUntil(key, stopped_by.value_or(context.Now() + Seconds(1)))) {
      stopped.push_back(uid);
      allocation.seats.FreeDevicesOfUnseen(uid);
    }
  }
  // An orphan's pod may also be out of Berth's scope, which only the sweep can tell.
  if (allocation.Is(AllocationState::kUnclaimed) || stopped.empty()) return;
  for (const PodUid& uid : stopped) allocation.seats.Free(uid);
  context.agenda.Touch(key);
}

}  // namespace berth::core
