// Members that run beside their gang's job, each on a job of its own. One does so only while some
// other member runs, so that none starts before the gang's minimum has.

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/workloads/gang.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

bool KeepsFromStarting(const Reason& reason) {
  return reason.cause == Cause::kQueued || reason.cause == Cause::kNoNodeFits ||
         reason.cause == Cause::kSubmissionRejected || !WaitingHelps(reason);
}

}  // namespace

void Workload::NoteStanding(const ManagedPod& pod) {
  if (pod.membership) commons_.gangs.Note(pod.membership->gang, pod.Object()->uid, pod.Stays());
}

void Workload::SendApart(ManagedPod& member) {
  member.Unprepare();
  member.membership->has_been_apart = true;
  const PodUid& uid = member.Object()->uid;
  commons_.moves.push_back({uid, {uid.value}});
}

void Workload::ReleaseMembersWithJobs() {
  if (kind_ != WorkloadKind::kGang) return;
  for (ManagedPod* member : WaitingPods()) {
    if (!around_.allocations.Of({member->Object()->uid.value}).empty()) SendApart(*member);
  }
}

// The numbers of nodes that a member names are those of its gang's job.
Result<void> Workload::FitToOneNode(const ManagedPod& member, Plan& plan) {
  if (member.membership->needs_no_others) return {};
  JobRequest& request = plan.request;
  if (const std::uint32_t required = CountRequiredNodes(request); required > 1) {
    return Fail(fmt::format(
        "The gang's job has no seat for the pod, and a job of its own cannot have the {} nodes of "
        "required-nodes. It waits for a seat; to let it run beside them, use a nodeSelector",
        required));
  }
  if (plan.max_nodes || request.min_nodes > 1 || request.segment > 0) {
    plan.warnings.emplace_back(
        "the pod is beyond its gang's minimum, and gets a job of one node: min-nodes, max-nodes "
        "and segment apply only to the gang's own job");
  }
  request.min_nodes = request.max_nodes = 1;
  request.segment = 0;
  return {};
}

void Workload::OfferVacancies() {
  if (kind_ != WorkloadKind::kGang) return;
  const Allocation* live = Live();
  const bool open =
      live && live->Is(AllocationState::kReady) && live->WasUsed() && !live->IsRetired();
  const std::size_t ranks = open ? CountRanks(*live) : 0;
  commons_.gangs.SetVacancies(key_, ranks - (open ? std::min(ranks, live->seats.All().size()) : 0));
}

// A member goes back when no other is left running, or for a seat that beats its own wait.
void Workload::ReturnToGang() {
  if (kind_ != WorkloadKind::kLonePod || pods_.empty()) return;
  ManagedPod& pod = pods_.begin()->second;
  if (!pod.membership || pod.membership->needs_no_others || !pod.Waits()) return;
  const WorkloadKey& gang = pod.membership->gang;
  context_.agenda.TouchWhenPlacementChanges(key_);
  returns_to_gang_ = returns_to_gang_ || commons_.gangs.CountStaying(gang) == 0 ||
                     (reason_ && KeepsFromStarting(*reason_) && commons_.gangs.ClaimVacancy(gang));
  if (!returns_to_gang_) return;
  pod.Unprepare();
  if (Allocation* live = Live()) live->Withdraw("the pod goes back to its gang");
  // Its job ends first, so that a pod never waits for two.
  const bool has_job = std::ranges::any_of(around_.allocations.Of(key_), [](const Allocation* it) {
    return !it->IsOver() && !it->Is(AllocationState::kUnclaimed);
  });
  if (has_job) return;
  returns_to_gang_ = false;
  commons_.moves.push_back({pod.Object()->uid, gang});
}

}  // namespace berth::core
