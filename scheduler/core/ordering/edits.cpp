#include "scheduler/core/ordering/edits.h"

#include <algorithm>
#include <array>

#include "scheduler/core/explain/gang_waits.h"
#include "scheduler/core/explain/waits.h"
#include "scheduler/core/ordering/cutoff.h"
#include "scheduler/core/ordering/terms.h"

namespace berth::core {

void Edits::ObservePod() {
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
  if (NeedsNewJob(order->planned, **wanted) || IsOfAnotherKind(*order)) {
    Replace(live, "Slurm cannot change a job in that way");
    return false;
  }
  SettingSet settings = SettingsThatDiffer(order->planned, **wanted);
  std::ranges::copy_if(live.amendments.InDoubt(), std::inserter(settings, settings.end()),
                       [&](names::Setting setting) { return CanAmendTo(setting, **wanted); });
  if (settings.empty()) {
    confirmed_at_ = context_.NextTicket();
    return true;
  }
  is_queued ? Amend(live, **wanted, std::move(settings))
            : Replace(live, "it started before it was changed");
  return false;
}

// Empty while a read is pending, or if the Wait says why.
std::optional<Edits::Replan> Edits::PlanAgain(const Order& order) {
  std::optional<JobRequest> wanted;
  const Pod* first = nullptr;
  for (const PodPtr& ordered : order.pods) {
    ManagedPod* member = roster_.Find(ordered->uid);
    if (member == nullptr || !member->Waits()) continue;
    const Pod& pod = *member->Object();
    auto plan = planner_.PlanFor(*member, deps_.slurm.Listed(order.mark.parent));
    if (!plan) return std::nullopt;
    if (!*plan) {
      return tl::unexpected(member->HasPeers() ? explain::InvalidMember(pod, plan->error())
                                               : Reason{Cause::kInvalidPod, plan->error()});
    }
    if (!wanted) {
      wanted = std::move((*plan)->request);
      first = &pod;
    } else if (const auto shared = Accommodate(*wanted, (*plan)->request); !shared) {
      return tl::unexpected(explain::MembersDiffer(pod, *first, shared.error()));
    }
  }
  if (!wanted) return order.planned;
  // What is left of a parent's time changes by the minute.
  if (order.mark.parent.value != 0) wanted->implied_minutes = order.planned.implied_minutes;
  return *wanted;
}

// These settings decide which workload a pod is in, and are no part of its request.
bool Edits::IsOfAnotherKind(const Order& order) const {
  return std::ranges::any_of(order.pods, [&](const PodPtr& ordered) {
    const ManagedPod* member = roster_.Find(ordered->uid);
    return member != nullptr &&
           std::ranges::any_of(std::array{names::kParentJob, names::kPool},
                               [&](std::string_view key) {
                                 return ValueOf(ordered->annotations, key) !=
                                        ValueOf(member->Object()->annotations, key);
                               });
  });
}

void Edits::Amend(Allocation& queued, const JobRequest& wanted, SettingSet settings) {
  if (const std::string& refusal = queued.amendments.Refusal(); !refusal.empty())
    wait_.Say(explain::EditRefused(queued.JobNumber(), refusal));
  if (!queued.amendments.TryPrepare(roster_.Key())) return;
  Order revised = *queued.Ordered();
  revised.planned = wanted;
  revised.mark.terms = TermsOf(wanted);
  JobRequest& request = revised.request;
  CopySettings(settings, wanted, request);
  const std::vector<PodPtr> pods = roster_.ObjectsOf(revised);
  const Feasibility feasible = seeker_.Evaluate(pods, revised, request, /*heed_unsettled=*/false);
  const bool changes_kind_of_node =
      settings.contains(names::Setting::kPartition) &&
      request.external != context_.placement.NeedsExternalJob(pods, request, revised.within);
  if (feasible.verdict == Feasibility::Verdict::kInfeasible || changes_kind_of_node)
    return Replace(queued, "no node that it could use would be left");
  ApplyCutoff(planner_.MayChooseLimit() ? FindCutoff(deps_, revised, feasible.excluded, Duration(0))
                                        : std::nullopt,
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
