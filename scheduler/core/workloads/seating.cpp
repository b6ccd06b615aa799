// A workload's way from a job that Slurm has started to bound pods.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scheduler/core/workloads/workload.h"

namespace berth::core {
namespace {

// True while only the reply to its submission describes the job, which is then read.
bool AwaitRecord(Allocation& allocation) {
  if (allocation.IsDescribed()) return false;
  allocation.WantSomeRead();
  return true;
}

}  // namespace

bool IsCommitted(const Allocation& allocation) {
  return allocation.WasUsed() || std::ranges::any_of(allocation.seats.All(), [](const auto& entry) {
           return entry.second.pod && entry.second.MayRun();
         });
}

void Workload::AdvanceSeating(Allocation& allocation) {
  if (allocation.WasUsed()) {
    backoff_.ForgetFailures();
    waste_.ForgetFailures();
    misfits_ = 0;
  }
  if (WaitingPods().empty()) return;
  // What was said of the job in the queue no longer holds.
  if (reason_ && reason_->cause == Cause::kQueued) reason_.reset();
  // Slurm may have ended the job since it last answered.
  if (!around_.slurm.Problem().empty()) {
    reason_ = OutageReason();
    return;
  }
  if (!allocation.IsListed() || AwaitUnseenPods(allocation)) return;
  if (AwaitGres(allocation)) return;
  if (IsCommitted(allocation)) {
    SeatLatecomers(allocation);
  } else if (IsWhole(allocation) && JudgeGrant(allocation)) {
    SeatTogether(allocation);
  }
}

// Which devices a job has costs a read, so only pods that have devices wait for that.
bool Workload::AwaitGres(Allocation& allocation) {
  if (allocation.KnowsGres()) return false;
  const auto has_devices = [&](const ManagedPod* pod) {
    return NeedsOf(*pod->Object()).gpus > 0 || context_.placement.UsesDra(*pod->Object());
  };
  const Order* order = allocation.Ordered();
  const std::uint32_t gpus = order ? order->request.gpus : allocation.Record().per_node.gpus;
  if (gpus == 0 && std::ranges::none_of(WaitingPods(), has_devices)) return false;
  allocation.WantSomeRead();
  return true;
}

bool Workload::AwaitUnseenPods(const Allocation& allocation) {
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (seat.pod) continue;
    const auto until = allocation.UnseenStoppedBy(seat);
    reason_ = {
        Cause::kSeatTaken,
        fmt::format("Waiting until {}: a member that was force-deleted while Berth was away "
                    "could run in Slurm job {} until then",
                    until ? FormatTime(*until) : "the kubelet of " + seat.slurm_node + " is back",
                    allocation.JobNumber().value)};
    return true;
  }
  return false;
}

// Gives back a job that is not what its pods need. Returns whether seating may go on.
bool Workload::JudgeGrant(Allocation& allocation) {
  const Job& job = allocation.Record();
  const Order& order = *allocation.Ordered();
  if (job.user_id != order.request.user_id) {
    return RefuseGrant(allocation, "it has the wrong owner",
                       fmt::format("Slurm gave the placeholder to uid {}, not to uid {}. Check "
                                   "job_submit plugins and AuthInfo",
                                   job.user_id, order.request.user_id));
  }
  for (const std::string& name : job.nodes) {
    const SlurmNode* node = around_.nodes.Find(name);
    if (!job.external || node == nullptr || node->external) continue;
    GiveBack(allocation,
             fmt::format("it is external, so nothing would hold {}, which has a slurmd", name),
             Seconds(1));
    return false;
  }
  const std::size_t nodes = order.parts.empty() ? order.pods.size() : order.request.min_nodes;
  for (std::size_t member = 0; member < order.pods.size(); ++member) {
    const Pod& pod = *pods_.at(order.pods[member]->uid).Object();
    if (!order.parts.empty() && !Portion::RequestedBy(pod).FitsIn(order.parts[member].portion)) {
      GiveBack(allocation, "the pod was resized", kSoonRetry);
      return false;
    }
    const NodeGrant needs = order.parts.empty() ? NeedsOf(pod) : NeedsOf(order.request);
    if (job.per_node.cpus > 0 && Covers(job.per_node, needs) && job.nodes.size() >= nodes) continue;
    // The reply to a submission tells only a part of the grant.
    if (AwaitRecord(allocation)) return false;
    if (!Covers(NeedsOf(order.request), needs)) {
      GiveBack(allocation, "the pod was resized", kSoonRetry);
      return false;
    }
    return RefuseGrant(
        allocation, "it is too small",
        fmt::format("Slurm granted {} on each of {} nodes, but pod {} needs {} on one of "
                    "{}. Check job_submit plugins, and edits of the job",
                    Describe(job.per_node), job.nodes.size(), pod.name, Describe(needs), nodes));
  }
  // Nor does it tell which of several partitions the job runs in.
  if (job.partition.find(',') != std::string::npos && AwaitRecord(allocation)) return false;
  return JudgeByPolicy(allocation);
}

bool Workload::JudgeByPolicy(Allocation& allocation) {
  for (const PodPtr& pod : allocation.Ordered()->pods) {
    const auto judged =
        JudgeGranted(context_.config, *pod, context_.NamespaceLabelsOf(*pod), allocation.Record());
    if (judged) continue;
    return RefuseGrant(
        allocation, "policy does not allow it",
        fmt::format("Slurm made a job that the pod may not use: {}. Name an allowed "
                    "value on the pod, and check job_submit plugins and edits of the job",
                    judged.error()));
  }
  return true;
}

bool Workload::RefuseGrant(Allocation& allocation, const std::string& why,
                           const std::string& message) {
  allocation.Withdraw(why);
  PostponeAfterWaste({Cause::kUnfitGrant, message}, kRareRetry);
  return false;
}

// A device plugin and Slurm choose devices independently, so such a GPU pod must know of every
// native job that was on its node when it was granted.
bool Workload::AwaitNeighbours(const Allocation& allocation) {
  const JobRequest& request = allocation.Ordered()->request;
  awaits_list_ = request.gpus > 0 && !request.exact_gpus && request.sharing != Sharing::kNobody &&
                 around_.slurm.ListTicket() < allocation.GrantedAt();
  if (awaits_list_) around_.slurm.ListJobsWithin(Duration(0));
  return awaits_list_;
}

void Workload::AwaitReadiness(Allocation& allocation) {
  if (allocation.Record().starting) {
    return SayStarting(allocation, "Slurm is booting the node, or running the Prolog");
  }
  if (!around_.slurm.Settings()->HasUnreportedProlog()) {
    return SayStarting(allocation, "waiting for the job's script to start");
  }
  if (context_.WaitUntil(
          key_, allocation.LaunchedSince() + context_.config.scheduler.node_wait_timeout)) {
    return SayStarting(allocation, "waiting for the Prolog to end, and the job's script to say so");
  }
  GiveBack(allocation,
           "its script has not called within scheduler.nodeWaitTimeout. Check that the Prolog "
           "ends, and that the node can reach placeholder.holdUrl",
           kRareRetry);
}

// No pod is on the job yet: bind all, or none.
void Workload::SeatTogether(Allocation& allocation) {
  const bool ready = allocation.Is(AllocationState::kReady);
  if (ready && AwaitNeighbours(allocation)) return;
  const bool booting = allocation.Record().starting;
  const std::vector<Assignment> assignments = AssignTogether(allocation);
  std::string waiting_for;
  const Reason* objection = nullptr;
  bool their_turn = true;
  for (const auto& [pod, slurm_node, rank, part, request] : assignments) {
    const Fit fit = pod->Prepare(allocation, slurm_node, *request, part);
    // A node that is still booting may yet turn out to fit.
    if (fit.verdict == Fit::Verdict::kNo && !booting) {
      ++misfits_;
      return GiveBack(allocation, fit.why, kSoonRetry);
    }
    if (fit.verdict != Fit::Verdict::kFits) waiting_for = fit.why;
    if (objection == nullptr) objection = pod->ObjectionOn(allocation);
    their_turn = pod->AwaitTurnToBind() && their_turn;
  }
  allocation.exclusions.Settle();
  if (!ready) return AwaitReadiness(allocation);

  const Time deadline = allocation.InStateSince() + context_.config.scheduler.node_wait_timeout;
  if (!waiting_for.empty()) {
    if (context_.WaitUntil(key_, deadline)) return SayStarting(allocation, waiting_for);
    return GiveBack(allocation, waiting_for, kSoonRetry);
  }
  if (objection != nullptr) {
    if (!context_.WaitUntil(key_, deadline)) {
      return GiveBack(allocation, objection->message, kRareRetry);
    }
    reason_ = *objection;
  }
  if (!their_turn) return;
  std::optional<PlaceInGang> place = DescribeGang(allocation, assignments);
  for (const Assignment& assignment : assignments) {
    if (place) place->rank = assignment.rank;
    assignment.pod->Bind(allocation, std::nullopt, place);
  }
}

void Workload::SayStarting(const Allocation& allocation, const std::string& why) {
  if (context_.WaitUntil(key_, allocation.GrantedSince() + kQuietStart)) return;
  const Job& job = allocation.Record();
  reason_ = {.cause = Cause::kStarting,
             .message = fmt::format("Slurm job {} is starting on {}: {}", job.id.value,
                                    fmt::join(job.nodes, ","), why),
             .partition = job.partition,
             .nodes = job.nodes,
             .user = job.user_id,
             .account = job.account};
}

void Workload::GiveBack(Allocation& allocation, const std::string& why, Duration first) {
  PostponeAfterWaste({Cause::kRetrying,
                      fmt::format("Berth gave Slurm job {} back, and will try again: {}",
                                  allocation.JobNumber().value, why),
                      "given back: " + why},
                     first);
  allocation.Withdraw(why);
}

}  // namespace berth::core
