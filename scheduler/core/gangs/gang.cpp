#include "scheduler/core/gangs/gang.h"

#include <algorithm>

#include "scheduler/core/explain/gang_waits.h"
#include "scheduler/core/gangs/extra_member.h"
#include "scheduler/core/gangs/membership.h"
#include "scheduler/core/gangs/shapes.h"

namespace berth::core {

void Gang::Recover() {
  ObservePods();
  Workload::Recover();
}

void Gang::ObservePods() {
  for (const auto& [arrival, pod] : roster.Pods()) {
    if (!pod->Waits()) rolls_.Note(roster.Key(), pod->Uid(), pod->Stays());
  }
}

// A gang of a fixed size is replaced whole.
void Gang::ObserveReplacement(ManagedPod& pod, const Reason& reason) {
  if (!HasElasticGang(*pod.Object())) pod.Seated()->Revoke(reason);
}

void Gang::AdvanceJob(Allocation& live) {
  if (!roster.Any(&ManagedPod::Waits)) latecomers_.Forget();
  if (QueuesForTooMany(live)) return live.Withdraw("fewer pods now make up its gang's minimum");
  if (!AdvanceToSeating(live)) return;
  if (live.IsCommitted()) return latecomers_.Advance(live);
  if (seating.AwaitUnseenPods(live) || !seating.AcceptsNew(live)) return;
  const std::vector<Assignment> assignments = AssignTogether(context_.placement, roster, live);
  if (!seating.PrepareTogether(live, assignments)) return;
  PlaceInGang place = DescribeGang(context_.placement, live, assignments);
  for (const Assignment& assignment : assignments) {
    place.rank = assignment.rank;
    assignment.pod->binder.Bind(live, std::nullopt, place);
  }
}

// Members on jobs of their own have started since, perhaps on the very nodes that it waits for.
bool Gang::QueuesForTooMany(const Allocation& live) const {
  return live.Is(AllocationState::kQueued) && rolls_.CountStaying(roster.Key()) > staying_at_order_;
}

void Gang::OfferVacancies() {
  const Allocation* live = roster.Live();
  const bool open =
      live && live->Is(AllocationState::kReady) && live->WasUsed() && !live->IsRetired();
  const std::size_t ranks = open ? CountRanks(*live) : 0;
  rolls_.SetVacancies(roster.Key(), ranks - (open ? std::min(ranks, live->seats.All().size()) : 0));
}

void Gang::SeekJob() {
  OfferVacancies();
  if (!seeker.MayOrder()) return;
  if (auto order = MakeOrder()) seeker.Seek(std::move(*order));
}

std::optional<Order> Gang::MakeOrder() {
  const auto refuse = [this](Reason reason) {
    wait.Postpone(std::move(reason));
    return std::nullopt;
  };
  std::vector<ManagedPod*> members = WaitingByRank(roster);
  auto draft = planner.Begin(members);
  if (!draft || !Gather(members)) return std::nullopt;

  Order& order = draft->order;
  std::vector<Plan> plans;
  bool awaits_limits = false;
  for (ManagedPod* member : members) {
    const PodPtr& pod = member->Object();
    auto plan = planner.PlanFor(*member, draft->parent ? &*draft->parent : nullptr);
    if (!plan) return std::nullopt;
    if (!*plan) return refuse(explain::InvalidMember(*pod, plan->error()));
    awaits_limits = planner.AwaitLimits(*member, **plan) || awaits_limits;
    plans.push_back(std::move(**plan));
    AddTo(order, pod);
  }
  if (awaits_limits) return std::nullopt;
  if (plans.front().request.leaves_parent) order.within.clear();
  auto made = OrderForShapes(context_, *deps_.slurm.Settings(), order, plans);
  if (!made) return refuse(std::move(made.error()));
  return std::move(*made);
}

// Cuts `members` down to those that must start together, or says why there are too few.
bool Gang::Gather(std::vector<ManagedPod*>& members) {
  const Pod& first = *members.front()->Object();
  const OwnerName name = GroupOf(first).value();
  const auto group = name.name.empty() ? Result<Owner>() : planner.LookAtOwner(name);
  if (!group) return false;
  const auto size = GangSize(first, *group);
  if (!size) {
    wait.Postpone({Cause::kInvalidGang, size.error()});
    return false;
  }
  const std::size_t staying = rolls_.CountStaying(roster.Key());
  if (const bool needs_no_others = *size == 1 && HasElasticGang(first);
      needs_no_others || staying >= *size) {
    for (ManagedPod* member : members) SendApart(shared_.pods, rolls_, *member, needs_no_others);
    wait.Clear();
    return false;
  }
  if (staying + members.size() < *size) {
    SayIncomplete(first, staying + members.size(), *size);
    return false;
  }
  members.resize(*size - staying);
  staying_at_order_ = staying;
  return true;
}

void Gang::SayIncomplete(const Pod& first, std::size_t existing, std::uint32_t size) {
  const auto controller_name = NameOf(first.ns, first.controller);
  const auto controller = controller_name ? planner.LookAtOwner(*controller_name) : Result<Owner>();
  if (!controller) return;
  const std::string gang = Describe(*GroupOf(first));
  const std::string obstacle = ObstacleToCompletion(first, *controller);
  wait.Postpone(obstacle.empty() ? explain::GangIncomplete(gang, existing, size)
                                 : explain::GangCannotBeWhole(gang, existing, size, obstacle));
}

}  // namespace berth::core
