// Members that wait while their gang is running, or partly so. Each takes a free seat, waits for
// one that is being left, or gets a job of its own.

#include <fmt/format.h>

#include <algorithm>

#include "bridge/policy/text.h"
#include "scheduler/core/workloads/gang.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// A job from before marks had terms can still be compared with what Slurm granted.
bool AgreesWithRecord(const Job& job, const JobRequest& request) {
  return (request.account.empty() || text::Lower(request.account) == text::Lower(job.account)) &&
         (request.partition.empty() ||
          text::Contains(text::Split(request.partition), job.partition));
}

bool CanCarry(const Allocation& allocation, const Pod& pod, const Plan& plan) {
  const Job& job = allocation.Record();
  const JobMark& mark = allocation.Mark();
  const JobRequest& request = plan.request;
  const bool agrees = mark.terms.empty()
                          ? AgreesWithRecord(job, request)
                          : AgreesToTerms(mark.terms, job.per_node.gpus > 0, request);
  return agrees && request.user_id == job.user_id && Covers(job.per_node, NeedsOf(pod)) &&
         request.gpus <= job.per_node.gpus;
}

}  // namespace

void Workload::SeatLatecomers(Allocation& allocation) {
  if (kind_ != WorkloadKind::kGang || !allocation.Is(AllocationState::kReady)) return;
  if (context_.WaitUntil(key_, backoff_.Until()) || AwaitLargerJob(allocation)) return;
  reason_.reset();
  std::vector<Latecomer> latecomers;
  std::vector<ManagedPod*> surplus;
  if (!SortLatecomers(allocation, latecomers, surplus)) return;
  // A pod in doubt since a restart may be on any node.
  const bool is_unsure = std::ranges::any_of(
      allocation.seats.All(), [](const auto& entry) { return entry.second.slurm_node.empty(); });
  const std::vector<Assignment> assignments =
      is_unsure ? std::vector<Assignment>() : AssignLatecomers(allocation, latecomers, surplus);
  std::set<const ManagedPod*> assigned;
  for (const Assignment& assignment : assignments) assigned.insert(assignment.pod);
  for (ManagedPod* pod : WaitingPods()) {
    if (!assigned.contains(pod)) pod->Unprepare();
  }
  BindLatecomers(allocation, assignments);
  if (!allocation.IsLive()) return;

  // Those beyond the minimum wait for it to be bound.
  const bool is_starting = std::ranges::any_of(pods_, [&](const auto& entry) {
    const auto& [uid, pod] = entry;
    return pod.Is(PodState::kBinding, PodState::kInDoubt) ||
           (pod.Is(PodState::kPreparing) && allocation.IsOrderedFor(uid));
  });
  std::size_t unseated = std::ranges::count_if(
      WaitingPods(), [&](const ManagedPod* pod) { return !assigned.contains(pod); });
  for (ManagedPod* pod : surplus) {
    const bool has_fixed_size = pod->Object()->labels.contains(names::kLwsName);
    if (is_starting || has_fixed_size || commons_.gangs.CountStaying(key_) == 0) continue;
    SendApart(*pod);
    --unseated;
  }
  if (unseated == 0 || reason_ ||
      (is_starting && context_.WaitUntil(key_, allocation.InStateSince() + kQuietStart)))
    return;
  reason_ = {Cause::kSeatTaken,
             fmt::format("Waiting for another member of the gang to leave its node in Slurm job {}",
                         allocation.JobNumber().value)};
}

// A gang whose members have all been told to stop is starting anew, which it must do whole.
bool Workload::AwaitLargerJob(const Allocation& allocation) {
  if (!allocation.WasUsed() || commons_.gangs.CountStaying(key_) > 0) return false;
  const Pod& first = *WaitingPods().front()->Object();
  const auto name = GroupOf(first);
  if (!name || name->name.empty()) return false;
  const auto group = LookAtOwner(*name);
  if (!group) return true;
  if (GangSize(first, *group).value_or(0) <= CountRanks(allocation)) return false;
  for (ManagedPod* pod : WaitingPods()) pod->Unprepare();
  reason_ = {Cause::kSeatTaken,
             fmt::format("Waiting for Slurm job {} to end: it has too few seats for the gang",
                         allocation.JobNumber().value)};
  return true;
}

// On a job of its own, a Deployment's new pod lets the old pods' job end with them. In a seat of
// that job, it would keep the other seats idle for as long as it ran.
bool Workload::IsOfNewRollout(const ManagedPod& pod) const {
  const std::string_view hash = ValueOf(pod.Object()->labels, names::kTemplateHash);
  bool any_stays = false;
  for (const auto& [uid, other] : pods_) {
    if (hash.empty() || !other.Stays()) continue;
    if (ValueOf(other.Object()->labels, names::kTemplateHash) == hash) return false;
    any_stays = true;
  }
  return any_stays;
}

// Returns false while a read is pending.
bool Workload::SortLatecomers(const Allocation& allocation, std::vector<Latecomer>& latecomers,
                              std::vector<ManagedPod*>& surplus) {
  for (ManagedPod* pod : WaitingPods()) {
    const Pod& object = *pod->Object();
    auto planned = PlanFor(*pod, around_.slurm.Listed(allocation.Mark().parent));
    if (awaits_read_) return false;
    if (!planned) continue;
    const bool carried = *planned && CanCarry(allocation, object, **planned);
    const bool prefers_own_job = !carried || allocation.IsRetired() ||
                                 (!pod->membership->has_been_apart && IsOfNewRollout(*pod));
    if (*planned && prefers_own_job && HasElasticGang(object)) {
      surplus.push_back(pod);
    } else if (!carried) {
      reason_ = {
          Cause::kInvalidGang,
          fmt::format("Pod {} cannot join its gang in Slurm job {}: {}", object.name,
                      allocation.JobNumber().value,
                      *planned ? "its annotations or requests differ from those that the job "
                                 "was made for"
                               : planned->error())};
    } else if (!allocation.IsRetired()) {
      latecomers.push_back({pod, std::move(**planned)});
    }
  }
  return true;
}

void Workload::BindLatecomers(Allocation& allocation, const std::vector<Assignment>& assignments) {
  if (assignments.empty()) return;
  PlaceInGang place = DescribeGang(allocation, assignments).value();
  const Time deadline = allocation.InStateSince() + context_.config.scheduler.node_wait_timeout;
  for (const auto& [pod, slurm_node, rank, part, request] : assignments) {
    if (const Reason* objection = pod->ObjectionOn(allocation)) {
      reason_ = *objection;
      // A gang that has never been whole is of no use to the members that were bound.
      if (allocation.IsOrderedFor(pod->Object()->uid) && !context_.WaitUntil(key_, deadline)) {
        return allocation.Revoke(
            {Cause::kGangNotBound,
             fmt::format("Berth gave Slurm job {} back, since pod {} could not be bound: {}",
                         allocation.JobNumber().value, pod->Object()->name, objection->message)});
      }
    }
    const Fit fit = pod->Prepare(allocation, slurm_node, *request, part);
    place.rank = rank;
    if (fit.verdict != Fit::Verdict::kFits) {
      SayStarting(allocation, fit.why);
    } else if (pod->AwaitTurnToBind()) {
      pod->Bind(allocation, std::nullopt, place);
    }
  }
}

}  // namespace berth::core
