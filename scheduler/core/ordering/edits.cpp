#include "scheduler/core/ordering/edits.h"

#include <algorithm>
#include <array>

#include "scheduler/core/explain/gang_waits.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/ordering/cutoff.h"
#include "scheduler/core/ordering/terms.h"

namespace berth::core {
namespace {

constexpr Seconds kTimeToEditNextMember{120};

}  // namespace

void Edits::ObservePod() {
  last_edit_ = context_.Now();
  edited_at_ = context_.NextTicket();
  if (Allocation* live = roster_.Live()) live->amendments.AllowAtOnce();
}

void Edits::ObserveNamespace() {
  ObservePod();
  namespace_edited_at_ = edited_at_;
}

bool Edits::Confirm(Allocation& live) {
  const Order* order = live.Ordered();
  if (order == nullptr || live.IsCommitted()) return true;
  if (live.amendments.InFlight()) return false;
  const Ticket known_at = std::max(order->planned_at, confirmed_at_);
  if (edited_at_ < known_at) return true;
  live.exclusions.Settle();

  const bool is_queued = live.Is(AllocationState::kQueued);
  const std::optional<Replan> wanted = PlanAgain(*order);
  if (!wanted && (is_queued || planner_.AwaitsRead())) return false;
  if (!wanted || !*wanted) {
    // A slip, or a gang whose members are edited one by one, must not cost the place.
    if (is_queued && namespace_edited_at_ < known_at) {
      wait_.Say(wanted->error());
    } else {
      live.Withdraw("its pods may no longer have it");
    }
    return false;
  }
  const auto& [requests, split] = **wanted;
  if (!split.empty()) {
    AwaitOtherMembers(live, split);
    return false;
  }
  SettingSet settings;
  for (std::size_t offset = 0; offset < requests.size(); ++offset) {
    const JobRequest& planned = order->Components()[offset].planned;
    const JobRequest& request = requests[offset];
    if (NeedsNewJob(planned, request) || IsOfAnotherKind(order->Components()[offset])) {
      Replace(live, "Slurm cannot change a job in that way");
      return false;
    }
    settings.merge(SettingsThatDiffer(planned, request));
    std::ranges::copy_if(live.amendments.InDoubt(), std::inserter(settings, settings.end()),
                         [&](names::Setting setting) { return CanAmendTo(setting, request); });
  }
  if (settings.empty()) {
    confirmed_at_ = context_.NextTicket();
    return true;
  }
  is_queued ? Amend(live, requests, std::move(settings))
            : Replace(live, "it started before it was changed");
  return false;
}

// Empty while a read is pending, or if the Wait says why.
std::optional<Edits::Replan> Edits::PlanAgain(const Order& order) {
  Wishes wishes;
  std::optional<JobRequest> whole;
  const Pod* first = nullptr;
  for (const Order& component : order.Components()) {
    std::optional<JobRequest> wanted;
    for (const PodPtr& ordered : component.pods) {
      ManagedPod* member = roster_.Find(ordered->uid);
      if (member == nullptr || !member->Waits()) continue;
      const Pod& pod = *member->Object();
      const auto plan = planner_.PlanFor(*member, deps_.slurm.Listed(order.mark.parent));
      if (!plan) return std::nullopt;
      if (!*plan) {
        return tl::unexpected(member->HasPeers() ? explain::InvalidMember(pod, plan->error())
                                                 : Reason{Cause::kInvalidPod, plan->error()});
      }
      const JobRequest& request = (*plan)->request;
      if (!whole) std::tie(whole, first) = std::pair(request, &pod);
      if (const auto agreed = AgreeOnWholeJob(*whole, request); !agreed)
        return tl::unexpected(explain::MembersDiffer(pod, *first, agreed.error()));
      if (!wanted) wanted = request;
      if (const auto alike = Accommodate(*wanted, request); !alike) wishes.split = alike.error();
    }
    wishes.requests.push_back(wanted.value_or(component.planned));
  }
  if (!whole) return wishes;
  // What is left of a parent's time changes by the minute.
  if (order.mark.parent.value != 0) whole->implied_minutes = order.planned.implied_minutes;
  for (JobRequest& request : wishes.requests) CopyWholeJobSettings(*whole, request);
  return wishes;
}

// They could have a component each, but more likely they are being edited one by one.
void Edits::AwaitOtherMembers(Allocation& live, const std::string& split) {
  const Time deadline = last_edit_ + kTimeToEditNextMember;
  if (live.Is(AllocationState::kQueued) && context_.WaitUntil(roster_.Key(), deadline))
    return wait_.Say(explain::MembersAreBeingEdited(split, live.JobNumber(), deadline));
  Replace(live, "members that were alike now differ");
}

// These settings decide which workload a pod is in, and are no part of its request.
bool Edits::IsOfAnotherKind(const Order& order) const {
  return std::ranges::any_of(order.pods, [&](const PodPtr& ordered) {
    const ManagedPod* member = roster_.Find(ordered->uid);
    return member != nullptr &&
           std::ranges::any_of(std::array{names::kParentJob, names::kParentPlacement, names::kPool},
                               [&](std::string_view key) {
                                 return ValueOf(ordered->annotations, key) !=
                                        ValueOf(member->Object()->annotations, key);
                               });
  });
}

void Edits::Amend(Allocation& queued, const std::vector<JobRequest>& wanted, SettingSet settings) {
  if (const std::string& refusal = queued.amendments.Refusal(); !refusal.empty())
    wait_.Say(explain::EditRefused(queued.JobNumber(), refusal));
  if (!queued.amendments.TryPrepare(roster_.Key())) return;
  Order revised = *queued.Ordered();
  bool changes_kind_of_node = false;
  for (std::size_t offset = 0; offset < wanted.size(); ++offset) {
    Order& component = revised.Components()[offset];
    JobRequest& request = component.request;
    const bool moves = request.partition != wanted[offset].partition;
    component.planned = wanted[offset];
    CopySettings(settings, component.planned, request);
    changes_kind_of_node =
        changes_kind_of_node ||
        (moves && request.external != context_.placement.NeedsExternalJob(
                                          roster_.ObjectsOf(component), request, revised.within));
  }
  revised.planned = revised.Components().front().planned;
  revised.request = revised.Components().front().request;
  revised.mark.terms = TermsOf(revised);
  const Feasibility feasible =
      seeker_.Evaluate(seeker_.DemandsOf(revised), revised, /*heed_unsettled=*/false);
  if (feasible.verdict == Feasibility::Verdict::kInfeasible || changes_kind_of_node)
    return Replace(queued, "no node that it could use would be left");
  ApplyCutoff(
      planner_.MayChooseLimit() ? FindCutoff(deps_, revised, feasible, Duration(0)) : std::nullopt,
      revised);
  if (revised.cutoff || queued.Ordered()->cutoff) settings.insert(names::Setting::kTimeLimit);
  deps_.allocations.Amend(queued, std::move(revised), std::move(settings), feasible);
}

void Edits::Replace(Allocation& live, const std::string& why) {
  if (const auto waiting = roster_.Waiting(); !waiting.empty())
    waiting.front()->Warn({explain::EditCostsJob(live.JobNumber(), why)});
  live.Withdraw("its pods were edited, and " + why);
}

}  // namespace berth::core
