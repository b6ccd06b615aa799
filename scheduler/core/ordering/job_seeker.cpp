#include "scheduler/core/ordering/job_seeker.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/policy/text.h"
#include "scheduler/core/allocations/job_endings.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/ordering/cutoff.h"
#include "scheduler/core/ordering/demands.h"

namespace berth::core {
namespace {

// An ending that takes less needs no explaining.
constexpr Seconds kQuietEnding{5};

// One may be bad luck.
constexpr int kMisfitsThatShowARule = 2;

// A key can outlive its pods, so its job may have been made for quite different ones.
bool CanServe(const Allocation& orphan, const Order& order) {
  const Job& job = orphan.Record();
  const JobMark& mark = orphan.Mark();
  const bool running = job.state == JobState::kRunning;
  if (orphan.IsOver() || (!running && job.state != JobState::kPending)) return false;
  // The nodes of one that was requeued may still be held for its first run.
  if (WasWithdrawn(job) || job.requeued) return false;
  // Anybody can forge a mark, but not the owner.
  if (job.user_id != order.request.user_id || mark.key != order.mark.key) return false;
  if (mark.parent != order.mark.parent || mark.grace_period < order.mark.grace_period) return false;
  if (mark.members != order.mark.members) return false;
  if (!mark.terms.empty() && mark.terms != order.mark.terms) return false;
  return std::ranges::equal(
      job.Components(), order.Components(), [&](const Job& made, const Order& wanted) {
        const std::size_t nodes = running ? made.nodes.size() : made.node_count;
        return nodes >= wanted.request.min_nodes && nodes <= wanted.request.max_nodes &&
               Covers(made.per_node, wanted.least);
      });
}

}  // namespace

bool AwaitPause(SharedOrdering& shared, const ManagedPod& pod, Wait& wait) {
  auto pause = shared.pauses.PauseFor(*pod.Object());
  if (!pause) return false;
  wait.Say(std::move(pause->reason));
  return shared.deps.context.WaitUntil(pod.Key(), pause->until);
}

// One that Berth is ending must have ended before its successor is made.
bool JobSeeker::AwaitEndOf(const Allocation& earlier) {
  if (!earlier.Is(AllocationState::kRevoked, AllocationState::kEnding) || earlier.IsOver())
    return false;
  if (!wait_.HasCause() &&
      !context_.WaitUntil(roster_.Key(), earlier.InStateSince() + kQuietEnding)) {
    wait_.Say(explain::EarlierJobIsEnding(earlier.JobNumber()));
  }
  return true;
}

bool JobSeeker::MayOrder() {
  if (!roster_.Any(&ManagedPod::Waits)) return false;
  for (const Allocation* allocation : roster_.Jobs()) {
    if (allocation->IsLive() || AwaitEndOf(*allocation)) return false;
    if (allocation->Is(AllocationState::kUnclaimed) && allocation->Id() > newest_orphan_) {
      newest_orphan_ = allocation->Id();
      wait_.AllowAtOnce();
    }
  }
  if (roster_.Any(&ManagedPod::AwaitsBinding)) return false;
  if (!slurm_.Problem().empty()) {
    wait_.Say(explain::SlurmOutage(slurm_.Problem()));
    return false;
  }
  if (!shared_.line.Contains(roster_.Key())) return !wait_.AwaitNextTry();
  SayIfThrottled();
  return false;
}

void JobSeeker::Seek(Order order) {
  if (!Adopt(order) && !AwaitEarlierJobs(order)) SubmitInTurn(std::move(order));
}

bool JobSeeker::Adopt(Order& order) {
  const std::vector<Allocation*> allocations = roster_.Jobs();
  const auto orphan = std::ranges::find_if(allocations, [&](const Allocation* candidate) {
    return candidate->Is(AllocationState::kUnclaimed) && CanServe(*candidate, order);
  });
  if (orphan == allocations.end()) return false;
  (*orphan)->Adopt(std::move(order));
  ordered_ = (*orphan)->Id();
  for (Allocation* allocation : allocations) {
    if (allocation->Is(AllocationState::kUnanswered)) allocation->Forget();
  }
  return true;
}

bool JobSeeker::AwaitEarlierJobs(const Order& order) {
  for (const Allocation* earlier : roster_.Jobs()) {
    if (earlier->Is(AllocationState::kUnanswered)) return true;
    // A stranger's job with a forged mark must not hold the pods up.
    const bool in_the_way = earlier->Is(AllocationState::kUnclaimed) && !earlier->IsOver() &&
                            earlier->Record().user_id == order.request.user_id;
    if (!in_the_way || !shared_.sweep.WillEnd(*earlier)) continue;
    wait_.Say(explain::OrphanIsInTheWay(earlier->JobNumber()));
    return true;
  }
  return false;
}

void JobSeeker::SubmitInTurn(Order order) {
  const ManagedPod& first = *roster_.Find(order.pods.front()->uid);
  if (AwaitPause(shared_, first, wait_) || RefuseUnknownUser(order)) return;
  if (shared_.line.HasRoomFor(order.request.user_id)) return Submit(std::move(order));
  shared_.line.Join(roster_.Key(), order.request.user_id);
  SayIfThrottled();
}

void JobSeeker::SayIfThrottled() {
  const auto user = shared_.line.ThrottledUserOf(roster_.Key());
  // A pod that Slurm has refused keeps those words while it waits to be tested again.
  if (user && !wait_.IsFor(Cause::kSubmissionRejected)) wait_.Say(explain::Throttled(*user));
}

bool JobSeeker::RefuseUnknownUser(const Order& order) {
  const std::uint32_t uid = order.request.user_id;
  if (!shared_.unknown_users.Contains(uid)) return false;
  const auto* ids =
      shared_.directory.LookAnew(roster_.Key(), {std::to_string(uid)}, wait_.ReadsSince());
  if (ids == nullptr) return true;
  auto refusal = shared_.unknown_users.Judge(uid, ids->has_value(), *slurm_.Settings());
  if (refusal) wait_.Postpone(*refusal);
  return refusal.has_value();
}

std::vector<Demand> JobSeeker::DemandsOf(const Order& order) const {
  std::vector<Demand> demands;
  for (const Order& component : order.Components())
    demands.push_back(DemandOf(component, roster_.ObjectsOf(component)));
  return demands;
}

Feasibility JobSeeker::Evaluate(const std::vector<Demand>& demands, const Order& order,
                                bool heed_unsettled) const {
  return context_.placement.Evaluate(demands, order.within, heed_unsettled,
                                     /*slurm_waits=*/misfits_ < kMisfitsThatShowARule);
}

void JobSeeker::Submit(Order order) {
  const WorkloadKey& key = roster_.Key();
  const JobRequest& request = order.request;
  order.EditRequests([&](JobRequest& it) {
    if (unmet_wishes_.contains(it.prefer)) it.prefer.clear();
    if (it.dependency == met_dependency_) it.dependency.clear();
  });
  ChooseKindOfNode(context_, order);
  const std::vector<Demand> demands = DemandsOf(order);
  Feasibility feasible = Evaluate(demands, order, /*heed_unsettled=*/true);
  if (feasible.verdict == Feasibility::Verdict::kContended)
    return shared_.line.JoinContended(key, request.user_id);
  if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
    Reason reason =
        AboutRequest(explain::NoNodeFits(feasible, DescribeUnavailable(demands)), request);
    if (RetryRefusedVolumes(order, reason)) return;
    wait_.Say(std::move(reason));
    return context_.agenda.TouchWhenPlacementChanges(key);
  }

  if (sizer_ != nullptr) sizer_->Enlarge(order, feasible.excluded);
  if (planner_.MayChooseLimit())
    ApplyCutoff(FindCutoff(shared_.deps, order, feasible, Duration(0)), order);
  Allocations& allocations = shared_.deps.allocations;
  Submission submission = allocations.SubmissionFor(order, feasible);
  const Likeness likeness = LikenessOf(submission);
  const Rejections::Advice advice = shared_.rejections.Advise(likeness);
  if (advice == Rejections::Advice::kWait)
    return Reject(order, shared_.rejections.RefusalOf(likeness), feasible.summary);
  shared_.line.BeginCall(key, likeness);
  if (advice == Rejections::Advice::kTest)
    return context_.Ask(RetestJob{key, std::move(submission)});
  submitted_at_ = context_.Now();
  ordered_ = allocations.Submit(std::move(order), std::move(feasible), std::move(submission)).Id();
}

// With no other node left, those that a provisioner has refused get another turn, after a pause.
bool JobSeeker::RetryRefusedVolumes(const Order& order, const Reason& reason) {
  bool any = false;
  for (const PodPtr& pod : order.pods) any = context_.placement.ForgetVolumeRefusals(*pod) || any;
  if (any) PostponeAfterWaste(reason, kRareRetry);
  return any;
}

void JobSeeker::Reject(const Order& order, const SlurmError& refusal,
                       const std::string& exclusions) {
  const JobRequest& request = order.request;
  if (DropWish(order, refusal.hindrance)) return;
  if (sizer_ != nullptr && sizer_->AskForLess(request, refusal.hindrance)) return;
  if (planner_.DropImpliedLimit(request, refusal.hindrance)) return;
  Reason reason = AboutRequest(explain::Rejected(order.Requests(), refusal, *slurm_.Settings(),
                                                 exclusions, DescribeUnavailable(DemandsOf(order))),
                               request);
  if (!RetryRefusedVolumes(order, reason)) wait_.Postpone(std::move(reason));
}

void JobSeeker::HandleFailure(const Allocation& submitted, const SlurmError& error) {
  if (error.kind == SlurmError::Kind::kNoAnswer) return wait_.Postpone(explain::Unanswered(error));
  submitted_at_.reset();
  Reject(*submitted.Ordered(), error, submitted.exclusions.Summary());
}

void JobSeeker::HandleEstimate(const Allocation& tested, const Job& estimate) {
  wait_.Halt(explain::Observed(tested.Ordered()->Requests(),
                               estimate.start.value_or(context_.Now()), estimate.nodes));
}

// Each such try is a job in Slurm, so they become rare.
void JobSeeker::PostponeAfterWaste(Reason reason, Duration first) {
  wait_.Postpone(std::move(reason));
  waste_.Fail(context_.Now(), first, Seconds(600), std::hash<WorkloadKey>()(roster_.Key()));
  wait_.PostponeUntil(waste_.Until());
  if (sizer_ != nullptr) sizer_->NoteWaste(first);
  context_.agenda.TouchAt(roster_.Key(), waste_.Until());
}

void JobSeeker::GiveBack(Allocation& allocation, const std::string& why, Duration first) {
  PostponeAfterWaste(explain::GivenBack(allocation.JobNumber(), why), first);
  allocation.Withdraw(why);
}

void JobSeeker::Refuse(Allocation& allocation, const std::string& why, Reason reason) {
  allocation.Withdraw(why);
  PostponeAfterWaste(std::move(reason), kRareRetry);
}

void JobSeeker::Follow(const Allocation& live) {
  if (const Order* order = live.Ordered()) {
    ordered_ = live.Id();
    if (!live.Is(AllocationState::kQueued) && !order->request.dependency.empty())
      met_dependency_ = order->request.dependency;
  }
  if (!live.WasUsed()) return;
  wait_.ForgetFailures();
  waste_.ForgetFailures();
  misfits_ = 0;
}

void JobSeeker::SettleRevocation() {
  const Allocation* allocation = shared_.deps.allocations.Find(ordered_);
  if (allocation == nullptr || !allocation->Revocation()) return;
  ordered_ = {};
  if (allocation->Ordered() == nullptr) return;
  for (const auto& [arrival, pod] : roster_.Pods()) pod->Unprepare();
  const Job& job = allocation->Record();
  const Reason& why = *allocation->Revocation();
  // A job for any pod is not that of the one which happens to wait for it.
  const bool cancelled = why.cause == Cause::kJobCancelled && !allocation->Rules().takes_any_pod &&
                         WasCancelledByAPerson(job, allocation->IsAdopted());
  if (cancelled || why.cause == Cause::kParentEnded) {
    for (const PodPtr& ordered : allocation->Ordered()->pods) {
      if (ManagedPod* pod = roster_.Find(ordered->uid))
        pod->stopper.Evict(why, allocation->JobNumber());
    }
  } else if (job.hindrance.Is(Hindrance::Kind::kUnknownUser) && !allocation->WasUsed()) {
    shared_.unknown_users.Note(job.user_id);
  } else if (why.cause == Cause::kJobUnmarked) {
    wait_.Halt(explain::EndedBeforeBinding(why));
  } else if (why.cause != Cause::kJobWithdrawn && roster_.Any(&ManagedPod::Waits)) {
    // Any other end is no fault of a pod that never ran.
    PostponeAfterWaste(explain::EndedBeforeBinding(why), Seconds(1));
  }
}

bool JobSeeker::DropWish(const Order& order, const Hindrance& hindrance) {
  const auto wishes = [](const Order& it) { return !it.request.prefer.empty(); };
  const auto wishing = std::ranges::find_if(order.Components(), wishes);
  if (wishing == order.Components().end() || !hindrance.Is(Hindrance::Kind::kNoSuchNodes))
    return false;
  const std::string& wish = wishing->request.prefer;
  unmet_wishes_.insert(wish);
  if (ManagedPod* first = roster_.Find(wishing->pods.front()->uid)) {
    first->Warn({fmt::format("prefer {} is ignored, since the pod can use no such node",
                             text::Quote(wish))});
  }
  context_.agenda.Touch(roster_.Key());
  return true;
}

void JobSeeker::NoteEnd(const Pod& pod) {
  if (submitted_at_) shared_.pauses.NoteEnd(pod, context_.Now() - *submitted_at_);
}

std::string JobSeeker::DescribeUnavailable(const std::vector<Demand>& demands) const {
  // Berth reads the nodes as root, and the pod's user may not.
  if (slurm_.Settings()->hides_nodes) return "";
  std::set<std::string> clauses;
  for (const Demand& it : demands)
    clauses.insert(context_.placement.DescribeUnavailable(it.request));
  clauses.erase("");
  return fmt::format("{}", fmt::join(clauses, ", "));
}

// The partition becomes a label of metrics, so a name that Slurm does not have is left out.
Reason JobSeeker::AboutRequest(Reason reason, const JobRequest& request) const {
  const auto exists = [&](const std::string& name) {
    return slurm_.FindPartition(name) != nullptr;
  };
  reason.user = request.user_id;
  if (request.partition.empty()) {
    reason.partition = slurm_.CertainDefaultPartition();
  } else if (std::ranges::all_of(text::Split(request.partition), exists)) {
    reason.partition = request.partition;
  }
  return reason;
}

}  // namespace berth::core
