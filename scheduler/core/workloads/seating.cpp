// A workload's way from a job that Slurm has started to bound pods.

#include <fmt/format.h>
#include <fmt/ranges.h>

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
  if (!allocation.IsBeingRead()) allocation.WantRead();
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
  for (const PodPtr& ordered : order.pods) {
    const NodeGrant needs = NeedsOf(*pods_.at(ordered->uid).Object());
    if (job.per_node.cpus > 0 && Covers(job.per_node, needs) &&
        job.nodes.size() >= order.pods.size()) {
      continue;
    }
    // The reply to a submission tells only a part of the grant.
    if (!allocation.IsDescribed()) {
      if (!allocation.IsBeingRead()) allocation.WantRead();
      return false;
    }
    if (!Covers(NeedsOf(order.request), needs)) {
      GiveBack(allocation, "the pod was resized", kSoonRetry);
      return false;
    }
    return RefuseGrant(
        allocation, "it is too small",
        fmt::format("Slurm granted {} on each of {} nodes, but pod {} needs {} on one of "
                    "{}. Check job_submit plugins, and edits of the job",
                    Describe(job.per_node), job.nodes.size(), ordered->name, Describe(needs),
                    order.pods.size()));
  }
  return JudgeByPolicy(allocation);
}

bool Workload::JudgeByPolicy(Allocation& allocation) {
  for (const PodPtr& pod : allocation.Ordered()->pods) {
    const auto judged =
        JudgeGranted(context_.config, *pod, NamespaceLabelsOf(*pod), allocation.Record());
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

// Pairs waiting pods with the job's free nodes. A pod's rank is its place in Slurm's order.
std::vector<Workload::Assignment> Workload::Assign(const Allocation& allocation, bool committed) {
  const std::vector<std::string>& nodes = allocation.Record().nodes;
  std::vector<bool> taken(nodes.size());
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (!seat.MayRun()) continue;
    // A pod in doubt since a restart may be on any of them.
    if (seat.slurm_node.empty()) return {};
    const auto held = std::ranges::find(nodes, seat.slurm_node);
    if (held != nodes.end()) taken[held - nodes.begin()] = true;
  }
  std::vector<Assignment> assignments;
  for (ManagedPod* pod : WaitingPods()) {
    // A pod that has come in another's place waits for that pod's node, if it has that pod's rank.
    std::size_t place = RankOf(*pod->Object()).value_or(nodes.size());
    if (place >= nodes.size() || kind_ != WorkloadKind::kGang || (taken[place] && !committed)) {
      place = std::find(taken.begin(), taken.end(), false) - taken.begin();
    }
    if (place == nodes.size() || taken[place] ||
        !(committed || allocation.IsOrderedFor(pod->Object()->uid))) {
      pod->Unprepare();
      continue;
    }
    taken[place] = true;
    assignments.push_back({pod, nodes[place]});
  }
  if (kind_ == WorkloadKind::kGang) {
    std::vector<std::string> spare;
    for (std::size_t place = 0; place < nodes.size(); ++place) {
      if (!taken[place]) spare.push_back(nodes[place]);
    }
    HeedSelectors(assignments, spare);
  }
  return assignments;
}

// Members may have nodeSelectors of their own. Those come before ranks.
void Workload::HeedSelectors(std::vector<Assignment>& assignments,
                             const std::vector<std::string>& spare) const {
  const auto suits = [&](const Assignment& it) {
    return context_.placement.Arrange({it.pod->Object()}, {it.slurm_node}).has_value();
  };
  if (std::ranges::all_of(assignments, suits)) return;
  std::vector<PodPtr> pods;
  std::vector<std::string> nodes;
  for (const auto& [pod, slurm_node] : assignments) {
    pods.push_back(pod->Object());
    nodes.push_back(slurm_node);
  }
  nodes.insert(nodes.end(), spare.begin(), spare.end());
  const auto places = context_.placement.Arrange(pods, nodes);
  for (std::size_t i = 0; places && i < pods.size(); ++i)
    assignments[i].slurm_node = nodes[(*places)[i]];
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
  const std::vector<Assignment> assignments = Assign(allocation, /*committed=*/false);
  std::string waiting_for;
  const Reason* objection = nullptr;
  bool their_turn = true;
  for (const auto& [pod, slurm_node] : assignments) {
    const Fit fit = pod->Prepare(allocation, slurm_node, allocation.Ordered()->request);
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
  for (const Assignment& assignment : assignments) assignment.pod->Bind(allocation);
}

// The request of a member that came after the job was made, if the job can carry it.
std::optional<Result<JobRequest>> Workload::RequestOfLatecomer(const Allocation& allocation,
                                                               ManagedPod& pod) {
  const Job& job = allocation.Record();
  const JobMark& mark = allocation.Mark();
  const auto planned = PlanFor(pod, around_.slurm.Listed(mark.parent));
  if (!planned) return std::nullopt;
  if (!*planned) return Fail(planned->error());
  const JobRequest& request = (*planned)->request;
  const bool agrees = mark.terms.empty()
                          ? AgreesWithRecord(job, request)
                          : AgreesToTerms(mark.terms, job.per_node.gpus > 0, request);
  if (!agrees || request.user_id != job.user_id || !Covers(job.per_node, NeedsOf(*pod.Object()))) {
    return Fail("its annotations or requests differ from those that the job was made for");
  }
  return allocation.Ordered() ? allocation.Ordered()->request : request;
}

// The gang is running, or partly so: each waiting member takes a free node when it can.
void Workload::SeatLatecomers(Allocation& allocation) {
  if (kind_ != WorkloadKind::kGang || !allocation.Is(AllocationState::kReady)) return;
  const std::uint32_t job = allocation.JobNumber().value;
  const std::vector<Assignment> assignments = Assign(allocation, /*committed=*/true);
  if (assignments.size() < WaitingPods().size()) {
    reason_ = {
        Cause::kSeatTaken,
        fmt::format("Waiting for another member of the gang to leave its node in Slurm job {}",
                    job)};
  }
  if (assignments.empty() || context_.WaitUntil(key_, backoff_.Until())) return;
  const Time deadline = allocation.InStateSince() + context_.config.scheduler.node_wait_timeout;
  for (const auto& [pod, slurm_node] : assignments) {
    const std::string& name = pod->Object()->name;
    const auto planned = RequestOfLatecomer(allocation, *pod);
    if (!planned) return;
    const Result<JobRequest>& request = *planned;
    if (!request) {
      pod->Unprepare();
      reason_ = {Cause::kInvalidGang, fmt::format("Pod {} cannot join its gang in Slurm job {}: {}",
                                                  name, job, request.error())};
      continue;
    }
    if (const Reason* objection = pod->ObjectionOn(allocation)) {
      reason_ = *objection;
      // A gang that has never been whole is of no use to the members that were bound.
      if (allocation.IsOrderedFor(pod->Object()->uid) && !context_.WaitUntil(key_, deadline)) {
        return allocation.Revoke(
            {Cause::kGangNotBound,
             fmt::format("Berth gave Slurm job {} back, since pod {} could not be bound: {}", job,
                         name, objection->message)});
      }
    }
    const Fit fit = pod->Prepare(allocation, slurm_node, *request);
    if (fit.verdict != Fit::Verdict::kFits) {
      SayStarting(allocation, fit.why);
    } else if (pod->AwaitTurnToBind()) {
      pod->Bind(allocation);
    }
  }
}

void Workload::SayStarting(const Allocation& allocation, const std::string& why) {
  if (context_.WaitUntil(key_, allocation.GrantedSince() + kQuietStart)) return;
  const Job& job = allocation.Record();
  reason_ = {.cause = Cause::kStarting,
             .message = fmt::format("Slurm job {} is starting on {}: {}", job.id.value,
                                    fmt::join(job.nodes, ","), why),
             .nodes = job.nodes};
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
