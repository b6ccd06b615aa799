#include "scheduler/core/inside/loan.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/model/hostlist.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/loan.h"
#include "scheduler/core/allocations/holds.h"
#include "scheduler/core/explain/endings.h"
#include "scheduler/core/explain/loan_waits.h"
#include "scheduler/core/explain/waits.h"

namespace berth::core {
namespace {

// The gap between two rounds of sandboxes should cost no calls to Slurm.
constexpr Seconds kLongestIdleness{30};

// The parent's nodes that the pod's own lists allow, the emptiest first.
std::vector<std::string> NodesToTry(const Allocation& loan, const Pod& pod,
                                    const JobRequest& request) {
  const Seat* reserved = loan.seats.Find(pod.uid);
  if (reserved != nullptr) return {reserved->slurm_node};
  const auto required = ExpandHostList(request.required_nodes).value();
  const auto excluded = ExpandHostList(request.excluded_nodes).value();
  std::vector<std::string> nodes = loan.Record().nodes;
  std::erase_if(nodes, [&](const std::string& node) {
    return text::Contains(excluded, node) || (!required.empty() && !text::Contains(required, node));
  });
  std::ranges::stable_sort(
      nodes, {}, [&](const std::string& node) { return loan.seats.LoadOn(node).millicpus; });
  return nodes;
}

}  // namespace

const ReasonPtr& Loan::ReasonFor(const ManagedPod& pod) const {
  const Loans::Guest* guest = loans_.Find(pod.Uid());
  return guest && guest->reason && !wait.HasCause() ? guest->reason : wait.Words();
}

void Loan::AdvanceJob(Allocation& live) {
  // It has been requeued, and runs again.
  if (LoanKeyOf(live.Record()) != roster.Key())
    return live.Revoke(explain::ParentEnded(live.JobNumber()));
  if (!live.Is(AllocationState::kReady)) {
    if (!context_.WaitUntil(roster.Key(), live.InStateSince() + kQuietStart))
      wait.Say(explain::Starting(live.Record(), "Berth is reading the parent job"));
    return;
  }
  wait.Clear();
  if (!AwaitMarks(live) && roster.Any(&ManagedPod::Waits) && !seating.AwaitFacts(live) &&
      !seating.AwaitUnseenPods(live)) {
    SeatAll(live);
  }
  LeaveIfIdle(live);
}

// Its user may rewrite the comment at any time, so this goes on for as long as the loan does.
bool Loan::AwaitMarks(Allocation& live) {
  const Job& job = live.Record();
  Loans::Marking& marking = loans_.MarkingOf(roster.Key());
  Adjustment marks = WithLoanMarks(
      job, live.Mark(), PatienceOfGuard(*deps_.slurm.Settings()), context_.hold_key,
      fmt::format("{} {}", context_.Now().time_since_epoch().count(), context_.NextTicket()));
  if (HasCommentsOf(job, marks)) {
    if (!marking.call.InFlight()) marking = {};
    return false;
  }
  if (!live.IsBeingRead() && context_.TryBegin(roster.Key(), marking.call))
    context_.Ask(MarkLoan{live.Identity(), std::move(marks)});
  if (marking.call.Failures() > 1) wait.Say(explain::ParentUnmarked(job.id, marking.refusal));
  return true;
}

void Loan::SeatAll(Allocation& live) {
  // Thousands may wait for room, and one that finds none speaks for those like it.
  std::optional<Portion> lacks_room;
  for (ManagedPod* pod : roster.Waiting()) {
    Loans::Guest* guest = loans_.Find(pod->Uid());
    if (guest == nullptr || pod->Object()->ns != live.Namespace()) continue;
    const bool is_hopeless = lacks_room && lacks_room->FitsIn(guest->portion) && !pod->Seated();
    const auto has_room = [&](const std::string& node) {
      return (live.seats.LoadOn(node) + guest->portion).FitsIn(Portion::Of(live.Record().per_node));
    };
    std::string why;
    if (is_hopeless || (!pod->Seated() && std::ranges::none_of(live.Record().nodes, has_room))) {
      lacks_room = is_hopeless ? lacks_room : guest->portion;
      why = explain::DescribeFullParent(live.Record(), guest->portion);
    } else {
      why = SeatOne(live, *pod, *guest);
    }
    const Reason* objection = why.empty() ? pod->binder.ObjectionOn(live) : nullptr;
    if (objection != nullptr) {
      guest->reason = std::make_shared<const Reason>(*objection);
    } else if (!why.empty() && !context_.WaitUntil(roster.Key(), guest->since + kQuietStart)) {
      guest->reason = std::make_shared<const Reason>(explain::NoSeatInParent(live.Record(), why));
    }
  }
}

std::string Loan::SeatOne(Allocation& live, ManagedPod& pod, const Loans::Guest& guest) {
  std::string why = "required-nodes and excluded-nodes leave none of its nodes";
  for (const std::string& node : NodesToTry(live, *pod.Object(), guest.request)) {
    const Portion added = pod.Seated() ? Portion() : guest.portion;
    if (!(live.seats.LoadOn(node) + added).FitsIn(Portion::Of(live.Record().per_node))) {
      why = explain::DescribeFullParent(live.Record(), guest.portion);
      continue;
    }
    const Fit fit = pod.binder.Prepare(live, node, guest.request, Part{guest.portion});
    why = fit.why;
    if (fit.verdict == Fit::Verdict::kNo) continue;
    if (fit.verdict == Fit::Verdict::kWait || !pod.binder.AwaitTurn()) return why;
    const std::uint32_t minutes = guest.request.time_limit_minutes.value_or(kUnlimitedMinutes);
    pod.binder.Bind(live, minutes == kUnlimitedMinutes
                              ? std::nullopt
                              : std::optional<Duration>(std::chrono::minutes(minutes)));
    return "";
  }
  return why;
}

void Loan::LeaveIfIdle(Allocation& live) {
  const bool in_use = roster.Any(
      [](const ManagedPod& pod) { return !pod.Is(PodState::kGone) && !pod.IsOverdue(); });
  if (in_use) return idle_since_.reset();
  idle_since_ = std::max(idle_since_.value_or(context_.Now()), live.InStateSince());
  if (context_.WaitUntil(roster.Key(), *idle_since_ + kLongestIdleness) || live.IsNeeded()) return;
  live.EndIdle("it has no sandboxes");
}

// Each is planned anew there, and told what has become of its parent.
void Loan::SendPodsHome(bool all) {
  const Allocation* live = roster.Live();
  for (ManagedPod* pod : roster.Waiting()) {
    const bool is_stranger = live != nullptr && live->Namespace() != pod->Object()->ns;
    if (!all && !is_stranger && loans_.Find(pod->Uid()) != nullptr) continue;
    pod->Unprepare();
    loans_.Forget(pod->Uid());
    shared_.pods.Assign(*pod, pod->Home());
  }
}

void Loan::SeekJob() {
  SendPodsHome(/*all=*/false);
  if (roster.Jobs().empty()) loans_.ForgetMarking(roster.Key());
  if (roster.Live() != nullptr || !roster.Any(&ManagedPod::Waits)) return;
  const PodPtr first = roster.Waiting().front()->Object();
  const Job* parent = deps_.slurm.Listed(loans_.Find(first->uid)->parent);
  if (parent == nullptr || parent->state != JobState::kRunning ||
      LoanKeyOf(*parent) != roster.Key())
    return SendPodsHome(/*all=*/true);
  seating.ReconcileAtNextList();
  if (!seeker.MayOrder()) return;
  for (Allocation* earlier : roster.Jobs()) {
    if (!earlier->Is(AllocationState::kUnclaimed) || earlier->JobNumber() != parent->id) continue;
    if (earlier->Namespace() == first->ns && !earlier->IsOver()) return earlier->Borrow(first);
    return wait.Say(explain::OrphanIsInTheWay(parent->id));
  }
  // A read may have shown an end that the list does not yet.
  if (std::exchange(borrowed_by_, deps_.slurm.ListTicket()) == deps_.slurm.ListTicket()) return;
  deps_.allocations
      .AddLoan(*parent, {context_.installation, roster.Key(), first->ns, "",
                         deps_.slurm.LongestStop(), parent->id})
      .Borrow(first);
}

}  // namespace berth::core
