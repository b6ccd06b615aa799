// A workload whose job waits in Slurm's queue.

#include <fmt/format.h>

#include "bridge/protocol/pending.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// A new job has no reason until Slurm's next pass, which is when most batch jobs start.
constexpr Seconds kUnexplainedWait{5};

// Slurm takes a job with no time limit to end a year after its start, and plans others behind that.
constexpr std::chrono::days kFarthestEstimate{90};

}  // namespace

void Workload::AdvanceQueued(Allocation& allocation) {
  const Job& job = allocation.Record();
  const Order& order = *allocation.Ordered();
  around_.slurm.ListJobsWithin(kEagerPoll);
  if (!IsWhole(allocation) || allocation.IsBeingRead()) return;
  if (LacksIdentity(job)) return allocation.Withdraw("Slurm does not know its user");
  if (allocation.IsDescribed() && !JudgeByPolicy(allocation)) return;
  if (SeekSeatForFounder() || ShrinkQueuedPiece(allocation)) return;
  if (DropImpliedLimit(order.request, job.reason)) {
    return allocation.Withdraw("Slurm does not allow the time limit that Berth chose");
  }
  // Slurm holds a job for good once no node could run it, as when an autoscaler has taken them all.
  if (job.external && job.reason == "BadConstraints") {
    return GiveBack(allocation, "the nodes that it waited for are gone", Seconds(1));
  }
  if (job.reason.empty() &&
      context_.WaitUntil(key_, allocation.InStateSince() + kUnexplainedWait)) {
    return;
  }

  // A plugin or an operator may have moved it.
  JobRequest request = order.request;
  if (!job.partition.empty()) request.partition = job.partition;
  Exclusions& exclusions = allocation.exclusions;
  exclusions.Settle();
  context_.agenda.TouchWhenPlacementChanges(key_);
  if (exclusions.TryPrepareUpdate(key_)) {
    std::vector<PodPtr> pods;
    for (const PodPtr& ordered : order.pods) pods.push_back(pods_.at(ordered->uid).Object());
    Feasibility feasible = Evaluate(std::move(pods), order, request, /*heed_unsettled=*/false);
    if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
      const std::string why = "no node can take the pod now";
      // The next job may well be sent to the same place.
      if (around_.slurm.Settings()->job_submit_plugins.empty()) return allocation.Withdraw(why);
      return GiveBack(allocation,
                      fmt::format("{} in partition {}: {}", why, job.partition, feasible.summary),
                      Seconds(1));
    }
    exclusions.Update(allocation.Id(), allocation.Identity(), std::move(feasible));
  }
  SayQueued(allocation, request);
}

// The pod goes when its parent ends, so the room that the parent holds will never be its own.
bool Workload::IsCrowdedOutByParent(const Allocation& allocation, const JobRequest& request) const {
  const Job* parent = around_.slurm.Listed(allocation.Mark().parent);
  if (parent == nullptr || !WaitsForNodes(allocation.Record().reason)) return false;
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
    const SlurmNode* node = around_.nodes.Find(name);
    if (node == nullptr) return false;
    const Tres size{node->cpus, node->memory_mib, node->gpus};
    together += size;
    counts_memory = counts_memory && node->counts_memory;
    any_has_room = any_has_room || has_room(size, least, node->counts_memory);
  }
  return !any_has_room || !has_room(together, parent->total, counts_memory);
}

void Workload::SayQueued(const Allocation& allocation, const JobRequest& request) {
  const Job& job = allocation.Record();
  const std::string why = job.reason.empty() ? "None" : job.reason;
  std::string message =
      fmt::format("Slurm job {} is pending ({}) in partition {}", job.id.value, why, job.partition);
  const bool crowded_out = IsCrowdedOutByParent(allocation, request);
  const bool waiting_helps = !crowded_out && MeaningOfPending(why).waiting_helps;
  std::optional<Time> start = job.start;
  if (!waiting_helps || start > context_.Now() + kFarthestEstimate) start.reset();
  if (start) message += "; expected start " + FormatTime(*start);
  if (crowded_out) {
    message += fmt::format(
        "; its parent, job {}, leaves no room for it, and the pod is deleted when that ends. "
        "Submit the parent with --exclusive=user, not --exclusive, and leave CPUs and memory free",
        allocation.Mark().parent.value);
  }
  if (!job.remark.empty()) message += "; Slurm says: " + job.remark;
  const std::string& excluded = allocation.exclusions.Summary();
  if (!excluded.empty()) message += "; " + excluded;
  // Slurm's passes take turns to give a long queue these two reasons.
  const bool in_turn = why == "Priority" || why == "Resources";
  const bool lacks_nodes = WaitsForNodes(why) || why.starts_with("ReqNodeNotAvail, Unavailable");
  const bool confined = !allocation.Ordered()->within.empty() || !request.required_nodes.empty() ||
                        !job.reservation.empty();
  reason_ = {.cause = Cause::kQueued,
             .message = WithUnavailableNodes(std::move(message), request),
             .topic = fmt::format("{} {}", job.id.value,
                                  crowded_out ? "crowded out"
                                  : in_turn   ? "in turn"
                                              : why),
             .slurm_reason = why,
             .partition = job.partition,
             .expected_start = start,
             .new_node_helps = lacks_nodes && !confined,
             .user = job.user_id,
             .account = job.account,
             .lacks_time_limit = !job.has_time_limit,
             .waiting_helps = waiting_helps};
}

}  // namespace berth::core
