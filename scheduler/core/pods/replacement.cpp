#include "scheduler/core/pods/replacement.h"

#include <algorithm>

#include "scheduler/core/explain/endings.h"

namespace berth::core {
namespace {

// A service's other pods change with no event for this one.
constexpr Seconds kBetweenLooksAtSize{30};
constexpr Seconds kBetweenLooksAtTurn{1};
// After a restart, a waiting pod counts towards its service only once its owners have been read.
constexpr Seconds kTimeToFindServices{5};

struct Lifetime {
  Time start;
  Time end;
};

std::optional<Lifetime> LifetimeOf(const ManagedPod& pod, const Allocation& allocation) {
  const Job& job = allocation.Record();
  if (!allocation.Is(AllocationState::kReady) || job.preempting) return std::nullopt;
  if (const auto& share = pod.share;
      share && share->until && (!job.end || share->until < job.end)) {
    return Lifetime{share->since, *share->until};
  }
  if (!job.start || !job.end) return std::nullopt;
  return Lifetime{*job.start, *job.end};
}

// Empty until it is time to replace the pod.
std::optional<Time> LimitIfDue(Context& context, const Services& services, const ManagedPod& pod,
                               const Allocation& allocation) {
  const auto life = LifetimeOf(pod, allocation);
  // Under a short limit, a pod would otherwise be replaced as soon as it had started.
  if (!life || context.WaitUntil(pod.Key(), Halfway(life->start, life->end))) return std::nullopt;
  const auto pods = static_cast<int>(services.CountPodsBeside(*pod.Object()) + 1);
  const Time due =
      life->end - pod.Object()->grace_period - pods * context.config.scheduler.replacement_time;
  if (context.WaitUntil(pod.Key(), std::min(due, context.Now() + kBetweenLooksAtSize))) {
    return std::nullopt;
  }
  return life->end;
}

}  // namespace

std::optional<Reason> AdvanceReplacement(const Dependencies& deps, Services& services,
                                         ManagedPod& pod) {
  Context& context = deps.context;
  const PodPtr& object = pod.Object();
  Allocation* allocation = pod.Is(PodState::kBound) ? pod.Seated() : nullptr;
  const auto limit = allocation ? LimitIfDue(context, services, pod, *allocation) : std::nullopt;
  services.Note(*object, pod.Stays() ? limit : std::nullopt);
  if (!limit) return std::nullopt;
  Reason reason = explain::Replaced(allocation->JobNumber(), *limit);
  if (object->deletion_deadline) {
    // A replacement on the same job would have no more time than this pod.
    if (limit == allocation->Record().end) allocation->Retire();
    return reason;
  }
  if (pod.Stays() &&
      !context.WaitUntil(pod.Key(), *deps.slurm.RecoveredAt() + kTimeToFindServices)) {
    context.agenda.TouchAt(pod.Key(), context.Now() + kBetweenLooksAtTurn);
    if (services.TryBeginEviction(*object))
      context.Ask(ReplacePod{object, allocation->JobNumber(), std::move(reason)});
  }
  return std::nullopt;
}

}  // namespace berth::core
