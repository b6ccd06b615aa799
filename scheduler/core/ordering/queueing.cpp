#include "scheduler/core/ordering/queueing.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/explain/waits.h"
#include "scheduler/core/ordering/cutoff.h"

namespace berth::core {
namespace {

// A new job has no reason until Slurm's next pass, which is when most batch jobs start.
constexpr Seconds kUnexplainedWait{5};

// A kubelet that restarts must not cost a job its place in the queue.
constexpr Seconds kTimeForNodesToReturn{20};

constexpr Seconds kBetweenLooksAtReservations{60};

}  // namespace

bool Queueing::Confirm(Allocation& queued) {
  deps_.slurm.WatchQueuedJob(queued.InStateSince());
  if (!roster_.IsWhole(queued) || queued.IsBeingRead() || queued.amendments.InFlight())
    return false;
  if (queued.Record().hindrance.Is(Hindrance::Kind::kUnknownUser)) {
    queued.Withdraw("Slurm does not know its user");
    return false;
  }
  return !queued.IsDescribed() || GrantJudge(deps_, roster_, seeker_).AcceptsTerms(queued);
}

void Queueing::Advance(Allocation& queued) {
  const Job& job = queued.Record();
  const Order& order = *queued.Ordered();
  if (planner_.DropImpliedLimit(order.request, job.hindrance)) {
    return queued.Withdraw("Slurm does not allow the time limit that Berth chose");
  }
  if (seeker_.DropWish(order, job.hindrance))
    return queued.Withdraw("none of the nodes that it prefers is left");
  // Slurm holds a job for good once no node could run it, as when an autoscaler has taken them all.
  if (job.external && job.hindrance.Is(Hindrance::Kind::kNoSuchNodes)) {
    return seeker_.GiveBack(queued, "the nodes that it waited for are gone", Seconds(1));
  }
  if (job.reason.empty() &&
      context_.WaitUntil(roster_.Key(), queued.InStateSince() + kUnexplainedWait))
    return;

  // A plugin or an operator may have moved it.
  std::vector<Demand> demands = seeker_.DemandsOf(order);
  for (const Job& component : job.Components()) {
    if (!component.partition.empty() && component.offset < demands.size())
      demands[component.offset].request.partition = component.partition;
  }
  if (!UpdateExclusions(queued, demands)) return;
  const JobRequest& request = demands.front().request;
  wait_.Say(explain::Queued(
      job,
      {.now = context_.Now(),
       .crowded_out_by = IsCrowdedOutByParent(queued, request) ? std::optional(queued.Mark().parent)
                                                               : std::nullopt,
       .is_confined =
           !order.within.empty() || !request.required_nodes.empty() || !job.reservation.empty(),
       .exclusions = queued.exclusions.Summary(),
       .unavailable = seeker_.DescribeUnavailable(demands)}));
}

// Returns false if no node is left for the job, and it has been given back.
bool Queueing::UpdateExclusions(Allocation& queued, const std::vector<Demand>& demands) {
  const WorkloadKey& key = roster_.Key();
  queued.exclusions.Settle();
  context_.agenda.TouchWhenPlacementChanges(key);
  if (!queued.exclusions.TryPrepareUpdate(key)) return true;
  Feasibility feasible = seeker_.Evaluate(demands, *queued.Ordered(), /*heed_unsettled=*/false);
  if (feasible.verdict != Feasibility::Verdict::kInfeasible) {
    unplaceable_since_.reset();
    if (UpdateCutoff(queued, feasible)) return true;
    queued.exclusions.Update(queued.Id(), queued.Identity(), std::move(feasible));
    return true;
  }
  unplaceable_since_ = std::max(unplaceable_since_.value_or(context_.Now()), queued.InStateSince());
  if (context_.WaitUntil(key, *unplaceable_since_ + kTimeForNodesToReturn)) return true;
  unplaceable_since_.reset();
  const std::string why = "no node can take the pod now";
  if (!deps_.slurm.Settings()->job_submit_plugins.empty()) {
    // The next job may well be sent to the same place.
    seeker_.GiveBack(
        queued,
        fmt::format("{} in partition {}: {}", why, queued.Record().partition, feasible.summary),
        Seconds(1));
  } else {
    queued.Withdraw(why);
  }
  return false;
}

// A limit that was cut must shrink as the job waits. Returns whether it is being amended.
bool Queueing::UpdateCutoff(Allocation& queued, const Feasibility& feasible) {
  const WorkloadKey& key = roster_.Key();
  const Order& order = *queued.Ordered();
  if (!planner_.MayChooseLimit()) return false;
  const auto cutoff = FindCutoff(deps_, order, feasible, context_.Now() - queued.InStateSince());
  // Only a change of their number has the job looked at by itself.
  if (!deps_.slurm.Reservations().empty())
    context_.agenda.TouchAt(key, context_.Now() + kBetweenLooksAtReservations);
  const Time due = LimitHoldsUntil(order.request, cutoff);
  if (due == Time::max() || context_.WaitUntil(key, due) || !queued.amendments.TryPrepare(key))
    return false;
  Order revised = order;
  ApplyCutoff(cutoff, revised);
  deps_.allocations.Amend(queued, std::move(revised), {names::Setting::kTimeLimit}, feasible);
  return true;
}

// The pod goes when its parent ends, so the room that the parent holds will never be its own.
bool Queueing::IsCrowdedOutByParent(const Allocation& allocation, const JobRequest& request) const {
  const Job* parent = deps_.slurm.Listed(allocation.Mark().parent);
  if (parent == nullptr || request.leaves_parent || !allocation.Record().hindrance.WaitsForNodes())
    return false;
  if (request.sharing == Sharing::kNobody) return true;
  const NodeGrant needs = NeedsOf(request);
  const auto has_room = [&](const Tres& size, const Tres& held, bool counts_memory) {
    return held.cpus + needs.cpus <= size.cpus && held.gpus + needs.gpus <= size.gpus &&
           (!counts_memory || held.memory_mib + needs.memory_mib <= size.memory_mib);
  };
  // Slurm tells the least that the parent has on each node, and what it has on all together.
  const Tres least{parent->per_node.cpus, parent->per_node.memory_mib};
  Tres together;
  bool counts_memory = true;
  bool any_has_room = false;
  for (const std::string& name : parent->nodes) {
    const SlurmNode* node = deps_.nodes.Find(name);
    if (node == nullptr) return false;
    const Tres size{node->cpus, node->memory_mib, node->gpus};
    together += size;
    counts_memory = counts_memory && node->counts_memory;
    any_has_room = any_has_room || has_room(size, least, node->counts_memory);
  }
  return !any_has_room || !has_room(together, parent->total, counts_memory);
}

}  // namespace berth::core
