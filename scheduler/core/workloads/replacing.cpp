// Pods that are evicted ahead of their time limits, so that their controller replaces them in turn.

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/workloads/gang.h"
#include "scheduler/core/workloads/workload.h"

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
  if (const auto& share = pod.Share();
      share && share->until && (!job.end || share->until < job.end)) {
    return Lifetime{share->since, *share->until};
  }
  if (!job.start || !job.end) return std::nullopt;
  return Lifetime{*job.start, *job.end};
}

}  // namespace

// Empty until it is time to replace the pod.
std::optional<Time> Workload::LimitIfDue(const ManagedPod& pod, const Allocation& allocation) {
  const auto life = LifetimeOf(pod, allocation);
  // Under a short limit, a pod would otherwise be replaced as soon as it had started.
  if (!life || context_.WaitUntil(key_, Halfway(life->start, life->end))) return std::nullopt;
  const auto pods = static_cast<int>(commons_.services.CountPodsBeside(*pod.Object()) + 1);
  const Time due =
      life->end - pod.Object()->grace_period - pods * context_.config.scheduler.replacement_time;
  if (context_.WaitUntil(key_, std::min(due, context_.Now() + kBetweenLooksAtSize))) {
    return std::nullopt;
  }
  return life->end;
}

void Workload::AdvanceReplacement(ManagedPod& pod) {
  const PodPtr& object = pod.Object();
  Allocation* allocation = pod.Is(PodState::kBound) ? pod.Seated() : nullptr;
  const std::optional<Time> limit = allocation ? LimitIfDue(pod, *allocation) : std::nullopt;
  commons_.services.Note(*object, pod.Stays() ? limit : std::nullopt);
  if (!limit) return;
  const Reason reason{
      Cause::kReplaced,
      fmt::format("The pod's time in Slurm job {} ends at {}, so it is replaced ahead of that",
                  allocation->JobNumber().value, FormatTime(*limit))};
  if (object->deletion_deadline) {
    // A replacement on the same job would have no more time than this pod.
    if (limit == allocation->Record().end) allocation->Retire();
    if (kind_ == WorkloadKind::kGang && !HasElasticGang(*object)) allocation->Revoke(reason);
  }
  if (!pod.Stays() || context_.WaitUntil(key_, *around_.slurm.RecoveredAt() + kTimeToFindServices))
    return;
  context_.agenda.TouchAt(key_, context_.Now() + kBetweenLooksAtTurn);
  if (commons_.services.TryBeginEviction(*object)) {
    context_.Ask(ReplacePod{object, allocation->JobNumber(), reason});
  }
}

}  // namespace berth::core
