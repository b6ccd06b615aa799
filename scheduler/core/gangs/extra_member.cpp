#include "scheduler/core/gangs/extra_member.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/gangs/free_seats.h"
#include "scheduler/core/gangs/membership.h"

namespace berth::core {
namespace {

constexpr Seconds kLookForSeatEvery{5};

}  // namespace

void SendApart(PodTable& pods, GangRolls& rolls, ManagedPod& member, bool needs_no_others) {
  rolls.NoteApart(member.Uid(), needs_no_others);
  pods.Assign(member, {member.Uid().value});
}

void ExtraMember::Recover() {
  if (const ManagedPod* pod = ThePod()) {
    rolls_.Note(pod->Home(), pod->Uid(), pod->Stays());
    rolls_.NoteApart(pod->Uid(), /*needs_no_others=*/false);
  }
  OnePodWorkload::Recover();
}

// It goes back when no other member is left running, or for a seat that beats its own wait.
bool ExtraMember::WantsToReturn(ManagedPod& pod) {
  if (rolls_.CountStaying(pod.Home()) == 0) return true;
  if (!rolls_.HasVacancy(pod.Home())) return false;
  // Slurm's nodes and reservations change with no event for this pod.
  context_.agenda.TouchAt(roster.Key(), context_.Now() + kLookForSeatEvery);
  const bool is_held_up =
      wait.IsFor(Cause::kQueued, Cause::kNoNodeFits, Cause::kSubmissionRejected) || wait.IsFutile();
  return is_held_up && CouldTakeASeat(pod) && rolls_.ClaimVacancy(pod.Home());
}

// Going back costs it its place in Slurm's queue, and another member the offer.
bool ExtraMember::CouldTakeASeat(ManagedPod& pod) {
  for (const Allocation* job : deps_.allocations.Of(pod.Home())) {
    if (!job->Is(AllocationState::kReady)) continue;
    const auto plan = planner.PlanFor(pod, deps_.slurm.Listed(job->Mark().parent));
    return plan && *plan && HasSeatFor(deps_, *job, pod.Object(), **plan);
  }
  return false;
}

void ExtraMember::ObservePods() {
  ManagedPod* pod = ThePod();
  if (pod == nullptr) return;
  rolls_.Note(pod->Home(), pod->Uid(), pod->Stays());
  if (!pod->Waits() || rolls_.NeedsNoOthers(pod->Uid())) return;
  context_.agenda.TouchWhenPlacementChanges(roster.Key());
  is_returning_ = is_returning_ || WantsToReturn(*pod);
  if (!is_returning_) return;
  pod->Unprepare();
  if (Allocation* live = roster.Live()) live->Withdraw("the pod goes back to its gang");
  // Its job ends first, so that a pod never waits for two.
  const bool has_job = std::ranges::any_of(roster.Jobs(), [](const Allocation* it) {
    return !it->IsOver() && !it->Is(AllocationState::kUnclaimed);
  });
  if (has_job) return;
  is_returning_ = false;
  shared_.pods.Assign(*pod, pod->Home());
}

void ExtraMember::SeekJob() {
  if (is_returning_ || !seeker.MayOrder()) return;
  ManagedPod& pod = *ThePod();
  auto planned = planner.PlanAlone(pod);
  if (!planned || (!rolls_.NeedsNoOthers(pod.Uid()) && !FitToOneNode(pod, *planned))) return;
  seeker.Seek(std::move(planned->order));
}

// The numbers of nodes that a member names are those of its gang's job.
bool ExtraMember::FitToOneNode(ManagedPod& pod, Planner::Planned& planned) {
  JobRequest& request = planned.order.request;
  if (const std::uint32_t required = CountRequiredNodes(request); required > 1) {
    wait.Postpone(
        {Cause::kInvalidPod,
         fmt::format(
             "The gang's job has no seat for the pod, and a job of its own cannot have the {} "
             "nodes of "
             "required-nodes. It waits for a seat; to let it run beside them, use a nodeSelector",
             required)});
    return false;
  }
  if (planned.plan.max_nodes || request.min_nodes > 1 || request.segment > 0) {
    pod.Warn(
        {"the pod is beyond its gang's minimum, and gets a job of one node: min-nodes, max-nodes "
         "and segment apply only to the gang's own job"});
  }
  request.min_nodes = request.max_nodes = 1;
  request.segment = 0;
  return true;
}

}  // namespace berth::core
