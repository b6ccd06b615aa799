#include "scheduler/core/ordering/seating.h"

#include <algorithm>

#include "scheduler/core/explain/waits.h"

namespace berth::core {

bool Seating::AwaitFacts(Allocation& allocation) {
  // What was said of the job in the queue no longer holds.
  if (wait_.IsFor(Cause::kQueued)) wait_.Clear();
  // Slurm may have ended the job since it last answered.
  if (!deps_.slurm.Problem().empty()) {
    wait_.Say(explain::SlurmOutage(deps_.slurm.Problem()));
    return true;
  }
  return !allocation.IsListed() || AwaitDevices(allocation);
}

// Which devices a job has costs a read, so only pods that have devices wait for that.
bool Seating::AwaitDevices(Allocation& allocation) {
  if (allocation.devices.AreKnown()) return false;
  const auto has_devices = [&](const ManagedPod* pod) {
    return NeedsOf(*pod->Object()).gpus > 0 || context_.placement.UsesDra(*pod->Object());
  };
  const Order* order = allocation.Ordered();
  const std::uint32_t gpus = order ? order->request.gpus : allocation.Record().per_node.gpus;
  if (gpus == 0 && std::ranges::none_of(roster_.Waiting(), has_devices)) return false;
  allocation.WantSomeRead();
  return true;
}

bool Seating::AwaitUnseenPods(const Allocation& allocation) {
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (seat.pod) continue;
    wait_.Say(
        explain::UnseenPodMayRun(allocation.JobNumber(), seat.slurm_node,
                                 deps_.allocations.deadlines.UnseenStoppedBy(allocation, seat)));
    return true;
  }
  return false;
}

bool Seating::AcceptsNew(Allocation& allocation) {
  return !allocation.IsCommitted() && roster_.IsWhole(allocation) &&
         GrantJudge(deps_, roster_, seeker_).AcceptsGrant(allocation);
}

// A device plugin and Slurm choose devices independently, so such a GPU pod must know of every
// native job that was on its node when it was granted.
bool Seating::AwaitNativeGpuJobs(const Allocation& allocation) {
  const auto may_meet_one = [](const Order& component) {
    const JobRequest& request = component.request;
    return request.gpus > 0 && !request.exact_gpus && !request.all_gpus &&
           request.sharing != Sharing::kNobody;
  };
  awaits_list_ = std::ranges::any_of(allocation.Ordered()->Components(), may_meet_one) &&
                 deps_.slurm.ListTicket() < allocation.GrantedAt();
  if (awaits_list_) deps_.slurm.ListJobsWithin(Duration(0));
  return awaits_list_;
}

void Seating::ObserveList() {
  if (std::exchange(awaits_list_, false)) context_.agenda.Touch(roster_.Key());
}

void Seating::AwaitReadiness(Allocation& allocation) {
  if (allocation.Record().starting || !deps_.slurm.ScriptHolds(allocation.Record())) {
    return SayStarting(allocation, "Slurm is booting the node, or running the Prolog");
  }
  if (!allocation.AwaitsEveryScript() ||
      context_.WaitUntil(roster_.Key(), allocation.LaunchedSince() +
                                            context_.config.scheduler.node_wait_timeout)) {
    return SayStarting(allocation,
                       deps_.slurm.Settings()->HasUnreportedProlog()
                           ? "waiting for the Prolog to end, and the job's script to say so"
                           : "waiting for the job's script to start");
  }
  seeker_.GiveBack(allocation,
                   "its script has not called from every node within scheduler.nodeWaitTimeout. "
                   "Check that any Prolog ends, that srun works in a batch job, and that each node "
                   "can reach placeholder.holdUrl",
                   kRareRetry);
}

bool Seating::PrepareTogether(Allocation& allocation, const std::vector<Assignment>& assignments) {
  const bool ready = allocation.Is(AllocationState::kReady);
  if (ready && AwaitNativeGpuJobs(allocation)) return false;
  std::string waiting_for;
  const Reason* objection = nullptr;
  bool their_turn = true;
  for (const Assignment& it : assignments) {
    Binder& binder = it.pod->binder;
    const Fit fit = binder.Prepare(allocation, it.slurm_node, *it.request, it.part);
    // A node that is still booting may yet turn out to fit.
    if (fit.verdict == Fit::Verdict::kNo && !allocation.Record().starting) {
      seeker_.NoteMisfit();
      seeker_.GiveBack(allocation, fit.why, kSoonRetry);
      return false;
    }
    if (fit.verdict != Fit::Verdict::kFits) waiting_for = fit.why;
    if (objection == nullptr) objection = binder.ObjectionOn(allocation);
    their_turn = binder.AwaitTurn() && their_turn;
  }
  allocation.exclusions.Settle();
  if (!ready) {
    AwaitReadiness(allocation);
    return false;
  }
  const bool is_prepared = waiting_for.empty();
  if (is_prepared && objection == nullptr) return their_turn;

  const Time deadline = allocation.InStateSince() + context_.config.scheduler.node_wait_timeout;
  if (!context_.WaitUntil(roster_.Key(), deadline)) {
    seeker_.GiveBack(allocation, is_prepared ? objection->message : waiting_for,
                     is_prepared ? Duration(kRareRetry) : kSoonRetry);
    return false;
  }
  is_prepared ? wait_.Say(*objection) : SayStarting(allocation, waiting_for);
  return is_prepared && their_turn;
}

void Seating::SayStarting(const Allocation& allocation, const std::string& why) {
  if (context_.WaitUntil(roster_.Key(), allocation.GrantedSince() + kQuietStart)) return;
  wait_.Say(explain::Starting(allocation.Record(), why));
}

}  // namespace berth::core
