#include "scheduler/core/gangs/latecomers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/model/annotations.h"
#include "bridge/model/number.h"
#include "scheduler/core/explain/endings.h"
#include "scheduler/core/explain/gang_waits.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/gangs/extra_member.h"
#include "scheduler/core/gangs/free_seats.h"
#include "scheduler/core/gangs/membership.h"

namespace berth::core {
namespace {

// For a cordon that is lifted at once, or a drain of Berth's own for the member that has just left.
constexpr Seconds kTimeForSeatToOpen{15};
// Even if no new job could run: another half-bound gang may be waiting for what this one holds.
constexpr Seconds kLongestHalfBound{600};

bool HasOverdueSeat(const Allocation& allocation) {
  return std::ranges::any_of(allocation.seats.All(), [](const auto& entry) {
    return entry.second.state.Is(SeatState::kOverdue);
  });
}

}  // namespace

void Latecomers::Advance(Allocation& allocation) {
  const Roster& roster = gang_.roster;
  if (!allocation.Is(AllocationState::kReady) || gang_.wait.AwaitNextTry() ||
      AwaitLargerJob(allocation))
    return;
  gang_.wait.Clear();
  auto sorting = Sort(allocation);
  if (!sorting) return;
  if (WouldRestartInPart(allocation, *sorting)) return AwaitNewJob(allocation);
  // A pod that is unseen, or in doubt since a restart, may have any seat.
  const bool is_unsure = gang_.seating.AwaitUnseenPods(allocation) ||
                         std::ranges::any_of(allocation.seats.All(), [](const auto& entry) {
                           return entry.second.slurm_node.empty();
                         });
  const std::vector<Assignment> assignments =
      is_unsure ? std::vector<Assignment>()
                : AssignLatecomers(context_.placement, roster, allocation, sorting->carried,
                                   sorting->surplus);
  std::set<const ManagedPod*> provided_for;
  for (const Assignment& assignment : assignments) provided_for.insert(assignment.pod);
  for (ManagedPod* pod : roster.Waiting()) {
    if (!provided_for.contains(pod)) pod->Unprepare();
  }
  Bind(allocation, assignments, *sorting);
  if (!allocation.IsLive()) return;

  // Those beyond the minimum wait for it to be bound.
  const bool is_starting = IsStarting(allocation);
  for (ManagedPod* pod : sorting->surplus) {
    if (is_starting || rolls_.CountStaying(roster.Key()) == 0) break;
    provided_for.insert(pod);
    if (HasFixedGang(*pod->Object())) {
      sorting->unseatable.push_back({pod, "the job has no seat for it"});
    } else {
      SendApart(shared_.pods, rolls_, *pod);
    }
  }
  for (const Latecomer& latecomer : sorting->carried) {
    if (provided_for.contains(latecomer.pod) || !HasOverdueSeat(allocation)) continue;
    sorting->unseatable.push_back({latecomer.pod, "an earlier member does not stop"});
  }
  Settle(allocation, *sorting);
  const bool any_unseated = roster.Any(
      [&](const ManagedPod& pod) { return pod.Waits() && !provided_for.contains(&pod); });
  if (!any_unseated || gang_.wait.HasCause()) return;
  if (is_starting && context_.WaitUntil(roster.Key(), allocation.InStateSince() + kQuietStart))
    return;
  gang_.wait.Say(explain::SeatIsBeingLeft(allocation.JobNumber()));
}

bool Latecomers::IsStarting(const Allocation& allocation) const {
  return gang_.roster.Any([&](const ManagedPod& pod) {
    return pod.AwaitsBinding() ||
           (pod.Is(PodState::kPreparing) && allocation.IsOrderedFor(pod.Uid()));
  });
}

// A gang whose members have all been told to stop is starting anew, which it must do whole.
bool Latecomers::AwaitLargerJob(const Allocation& allocation) {
  if (!allocation.WasUsed() || rolls_.CountStaying(gang_.roster.Key()) > 0) return false;
  const std::vector<ManagedPod*> waiting = WaitingByRank(gang_.roster);
  const Pod& first = *waiting.front()->Object();
  const OwnerName name = GroupOf(first).value();
  if (name.name.empty()) return false;
  const auto group = gang_.planner.LookAtOwner(name);
  if (!group) return true;
  if (GangSize(first, *group).value_or(0) <= CountRanks(allocation)) return false;
  AwaitNewJob(allocation);
  return true;
}

// The few that it could carry would keep the old job, and so its nodes from the rest.
bool Latecomers::WouldRestartInPart(const Allocation& allocation, const Sorting& sorting) const {
  return allocation.WasUsed() && rolls_.CountStaying(gang_.roster.Key()) == 0 &&
         !IsStarting(allocation) && !sorting.surplus.empty() && !sorting.carried.empty() &&
         sorting.carried.size() < CountRanks(allocation);
}

void Latecomers::AwaitNewJob(const Allocation& allocation) {
  for (ManagedPod* pod : gang_.roster.Waiting()) pod->Unprepare();
  gang_.wait.Say(explain::JobHasTooFewSeats(allocation.JobNumber()));
}

// On a job of its own, a Deployment's new pod lets the old pods' job end with them. In a seat of
// that job, it would keep the other seats idle for as long as it ran.
bool Latecomers::IsOfNewRollout(const ManagedPod& pod) const {
  const std::string_view hash = ValueOf(pod.Object()->labels, names::kTemplateHash);
  bool any_stays = false;
  for (const auto& [arrival, other] : gang_.roster.Pods()) {
    if (hash.empty() || !other->Stays()) continue;
    if (ValueOf(other->Object()->labels, names::kTemplateHash) == hash) return false;
    any_stays = true;
  }
  return any_stays;
}

// Empty while a read is pending.
std::optional<Latecomers::Sorting> Latecomers::Sort(const Allocation& allocation) {
  Sorting sorting;
  for (ManagedPod* pod : WaitingByRank(gang_.roster)) {
    const Pod& object = *pod->Object();
    auto planned = gang_.planner.PlanFor(*pod, shared_.deps.slurm.Listed(allocation.Mark().parent));
    if (gang_.planner.AwaitsRead()) return std::nullopt;
    if (planned && !*planned)
      gang_.wait.Say(explain::CannotJoin(object, allocation.JobNumber(), planned->error()));
    if (!planned || !*planned || gang_.planner.AwaitLimits(*pod, **planned)) continue;
    Plan& plan = **planned;
    sorting.requests[pod] = plan.request;
    std::vector<const Job*> carriers = FindCarriers(allocation, object, plan);
    const bool carried = !carriers.empty();
    const bool prefers_own_job = !carried || allocation.IsRetired() ||
                                 (!rolls_.HasBeenApart(object.uid) && IsOfNewRollout(*pod));
    if (prefers_own_job && HasElasticGang(object)) {
      sorting.surplus.push_back(pod);
    } else if (!carried) {
      sorting.unseatable.push_back(
          {pod, "its annotations or requests differ from those that the job was made for"});
    } else if (!allocation.IsRetired()) {
      sorting.carried.push_back({pod, std::move(plan), std::move(carriers)});
    }
  }
  return sorting;
}

void Latecomers::Bind(Allocation& allocation, const std::vector<Assignment>& assignments,
                      Sorting& sorting) {
  if (assignments.empty()) return;
  PlaceInGang place = DescribeGang(context_.placement, allocation, assignments);
  const Time deadline = allocation.InStateSince() + context_.config.scheduler.node_wait_timeout;
  for (const auto& [pod, slurm_node, request, part, rank] : assignments) {
    // Slurm has only just started the job for such a one.
    const bool is_first_member = allocation.IsOrderedFor(pod->Uid());
    if (const Reason* objection = pod->binder.ObjectionOn(allocation)) {
      gang_.wait.Say(*objection);
      // A gang that has never been whole is of no use to the members that were bound.
      if (is_first_member && !context_.WaitUntil(pod->Key(), deadline)) {
        return allocation.Revoke(
            explain::GangNotBound(allocation.JobNumber(), *pod->Object(), objection->message));
      }
    }
    if (std::string why = is_first_member ? "" : WhyClosed(shared_.deps, allocation, slurm_node);
        !why.empty()) {
      pod->Unprepare();
      sorting.unseatable.push_back({pod, std::move(why)});
      continue;
    }
    const Fit fit = pod->binder.Prepare(allocation, slurm_node, *request, part);
    place.rank = rank;
    if (fit.verdict != Fit::Verdict::kFits) {
      sorting.unseatable.push_back({pod, fit.why, fit.verdict == Fit::Verdict::kWait});
    } else if (pod->binder.AwaitTurn()) {
      pod->binder.Bind(allocation, std::nullopt, place);
    }
  }
}

// A stray pod beside a whole gang is no reason to end that.
bool Latecomers::IsShortOfMembers(const Allocation& allocation, const Pod& waiting) const {
  std::size_t members = 0;
  std::uint32_t ranks = CountRanks(allocation);
  for (const auto& [arrival, pod] : gang_.roster.Pods()) {
    if (!pod->Stays() && !pod->AwaitsBinding()) continue;
    ++members;
    // Only its members show that a job was larger before a restart.
    const std::string_view size = ValueOf(pod->Object()->annotations, names::kSize);
    ranks = std::max(ranks, ParseNumber<std::uint32_t>(size).value_or(0));
  }
  return members < (HasFixedGang(waiting) ? GangSize(waiting, Fail("")).value_or(ranks) : ranks);
}

bool Latecomers::CouldRunElsewhere(const Allocation& allocation, const ManagedPod& pod,
                                   JobRequest request, bool alone) const {
  const Job& job = allocation.Record();
  // Members of other shapes would have other nodes, which its request says nothing of.
  alone = alone || job.IsHeterogeneous();
  // The other members' nodes would be free again, though the members themselves now fill them.
  std::set<std::string> own;
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (!alone && seat.pod && gang_.roster.Find(uid)->Stays()) own.insert(seat.slurm_node);
  }
  const std::size_t more = alone ? 1 : job.nodes.size() - std::min(own.size(), job.nodes.size());
  request.min_nodes = request.max_nodes = std::max<std::size_t>(more, 1);
  if (more > 0 && !own.empty() && request.required_nodes.empty()) {
    request.excluded_nodes +=
        fmt::format("{}{}", request.excluded_nodes.empty() ? "" : ",", fmt::join(own, ","));
  }
  if (request.partition.empty() && !job.IsHeterogeneous()) request.partition = job.partition;
  request.external = context_.placement.NeedsExternalJob({pod.Object()}, request, {});
  return context_.placement.Evaluate({pod.Object()}, request, {}, /*heed_unsettled=*/false)
             .verdict != Feasibility::Verdict::kInfeasible;
}

void Latecomers::Settle(Allocation& allocation, const Sorting& sorting) {
  const WorkloadKey& key = gang_.roster.Key();
  const JobId job = allocation.JobNumber();
  if (std::exchange(allocation_, allocation.Id()) != allocation.Id()) Forget();
  const std::map<PodUid, Time> earlier = std::exchange(unseatable_since_, {});
  if (earlier.empty()) short_since_ = context_.Now();
  // Slurm's nodes and reservations change with no event for this gang.
  if (!sorting.unseatable.empty()) context_.agenda.TouchAt(key, context_.Now() + Seconds(1));
  bool has_said = false;
  for (const auto& [pod, why, may_pass] : sorting.unseatable) {
    const Pod& object = *pod->Object();
    const bool goes_apart = HasElasticGang(object) && !allocation.IsOrderedFor(object.uid);
    if (!goes_apart && !IsShortOfMembers(allocation, object)) {
      gang_.wait.Say(explain::CannotJoin(object, job, why));
      continue;
    }
    const Time since = unseatable_since_[object.uid] =
        earlier.contains(object.uid) ? earlier.at(object.uid) : context_.Now();
    if (may_pass && context_.Now() < since + kQuietStart) continue;
    Time deadline =
        since +
        std::max<Duration>(kTimeForSeatToOpen,
                           may_pass ? context_.config.scheduler.node_wait_timeout : Duration(0));
    if (!CouldRunElsewhere(allocation, *pod, sorting.requests.at(pod), goes_apart)) {
      context_.placement.ForgetVolumeRefusals(object);
      // The seat gets its whole time to open once there is another way.
      unseatable_since_[object.uid] = context_.Now() - kQuietStart;
      if (goes_apart) {
        if (!has_said)
          gang_.wait.Say(explain::SeatUnusable(object, job, why, std::nullopt, goes_apart));
        continue;
      }
      deadline = short_since_ +
                 std::max<Duration>(kLongestHalfBound, context_.config.scheduler.node_wait_timeout);
    }
    if (context_.Now() < deadline) {
      if (!std::exchange(has_said, true))
        gang_.wait.Say(explain::SeatUnusable(object, job, why, deadline, goes_apart));
    } else if (!goes_apart) {
      Forget();
      return allocation.Revoke(explain::GangNotBound(job, object, why));
    } else if (rolls_.CountStaying(key) > 0) {
      SendApart(shared_.pods, rolls_, *pod);
    }
  }
}

}  // namespace berth::core
