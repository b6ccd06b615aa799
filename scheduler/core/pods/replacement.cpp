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

const std::string& NodeOf(const ManagedPod& pod, const Allocation& allocation) {
  return allocation.seats.Find(pod.Uid())->slurm_node;
}

const Maintenance::Notice* NoticeFor(const Dependencies& deps, const ManagedPod& pod,
                                     const Allocation& allocation) {
  if (!allocation.Is(AllocationState::kReady)) return nullptr;
  const std::string& node = NodeOf(pod, allocation);
  const auto* notice = deps.maintenance.On(node, allocation.Record().On(node).reservation);
  if (notice == nullptr || deps.maintenance.ReadAt() > allocation.GrantedAt()) return notice;
  // Slurm has started the job there since, so most likely the node has just been resumed.
  deps.context.agenda.TouchAt(pod.Key(), deps.context.Now() + kBetweenLooksAtTurn);
  return nullptr;
}

// When an operator closes all nodes, an eviction would only stop the service sooner.
bool HasSomewhereToGo(const Dependencies& deps, const ManagedPod& pod, const Job& job) {
  const Placement& placement = deps.context.placement;
  const JobRequest request{.partition = job.partition, .gpus = NeedsOf(*pod.Object()).gpus};
  std::size_t open = 0;
  for (const NodeRoom& room : placement.RoomFor(*pod.Object(), request, {})) {
    const SlurmNode& node = *room.node;
    if (node.gpus >= request.gpus && deps.maintenance.On(node.name, job.reservation) == nullptr &&
        placement.Arrange({pod.Object()}, {node.name})) {
      ++open;
    }
  }
  return open >= (pod.HasPeers() ? job.nodes.size() : 1);
}

// Why a pod is to be replaced. Of a service's pods, the one with the earliest time goes first.
struct Occasion {
  Time time;
  Reason reason;
};

std::optional<Occasion> FindOccasion(const Dependencies& deps, const Services& services,
                                     const ManagedPod& pod, const Allocation& allocation) {
  if (const auto limit = LimitIfDue(deps.context, services, pod, allocation))
    return Occasion{*limit, explain::Replaced(allocation.JobNumber(), *limit)};
  const Maintenance::Notice* notice = NoticeFor(deps, pod, allocation);
  if (notice == nullptr) return std::nullopt;
  if (HasSomewhereToGo(deps, pod, allocation.Record().On(NodeOf(pod, allocation))))
    return Occasion{notice->since, explain::Moved(NodeOf(pod, allocation))};
  deps.context.agenda.TouchAt(pod.Key(), deps.context.Now() + kBetweenLooksAtSize);
  return std::nullopt;
}

}  // namespace

void WarnOfMaintenance(const Dependencies& deps, ManagedPod& pod) {
  const Allocation* allocation =
      deps.maintenance.IsEmpty() || !pod.Stays() ? nullptr : pod.Seated();
  const Maintenance::Notice* notice = allocation ? NoticeFor(deps, pod, *allocation) : nullptr;
  if (notice == nullptr || std::exchange(pod.warned_of_maintenance, notice->since) == notice->since)
    return;
  deps.context.Ask(explain::WarningOfMaintenance(
      pod.Object(), NodeOf(pod, *allocation), notice->reservation.empty(),
      deps.slurm.Settings()->hides_nodes ? "" : notice->reason, pod.replace_before_time_limit));
}

std::optional<Reason> AdvanceReplacement(const Dependencies& deps, Services& services,
                                         ManagedPod& pod) {
  Context& context = deps.context;
  const PodPtr& object = pod.Object();
  Allocation* allocation = pod.Is(PodState::kBound) ? pod.Seated() : nullptr;
  auto occasion = allocation ? FindOccasion(deps, services, pod, *allocation) : std::nullopt;
  services.Note(*object, occasion && pod.Stays() ? std::optional(occasion->time) : std::nullopt);
  if (!occasion) return std::nullopt;
  auto& [time, reason] = *occasion;
  if (object->deletion_deadline) {
    // A replacement on the same job would have no more time than this pod.
    if (time == allocation->Record().end) allocation->Retire();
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
