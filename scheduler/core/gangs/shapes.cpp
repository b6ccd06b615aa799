#include "scheduler/core/gangs/shapes.h"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/explain/gang_waits.h"
#include "scheduler/core/gangs/gang_order.h"
#include "scheduler/core/ordering/demands.h"
#include "scheduler/core/ordering/planner.h"
#include "scheduler/core/ordering/terms.h"

namespace berth::core {
namespace {

// Each takes at least one node, and room in every mark.
constexpr std::size_t kMostShapes = 16;

using Ordered = tl::expected<Order, Reason>;
using Members = std::vector<std::size_t>;

auto SizeOf(const Plan& plan) {
  return std::tuple(plan.request.gpus, plan.portion.millicpus, plan.portion.bytes);
}

// The largest come first, since Slurm gives components their nodes in turn. It stops at one too
// many.
std::vector<Members> GroupByShape(const std::vector<Plan>& plans) {
  std::vector<Members> shapes;
  std::vector<std::string> terms;
  for (std::size_t member = 0; member < plans.size() && shapes.size() <= kMostShapes; ++member) {
    const std::string own = TermsOf(plans[member].request);
    std::size_t shape = 0;
    while (shape < shapes.size() &&
           (terms[shape] != own || SizeOf(plans[shapes[shape].front()]) != SizeOf(plans[member]))) {
      ++shape;
    }
    if (shape == shapes.size()) {
      shapes.emplace_back();
      terms.push_back(own);
    }
    shapes[shape].push_back(member);
  }
  std::ranges::stable_sort(shapes, std::greater(),
                           [&](const Members& it) { return SizeOf(plans[it.front()]); });
  return shapes;
}

// Folds the members' requests into one, by Accommodate or by AgreeOnWholeJob.
tl::expected<JobRequest, Reason> Fold(const Order& order, const std::vector<Plan>& plans,
                                      auto add) {
  JobRequest shared = plans.front().request;
  for (std::size_t member = 1; member < plans.size(); ++member) {
    if (const auto alike = add(shared, plans[member].request); !alike) {
      return tl::unexpected(
          explain::MembersDiffer(*order.pods[member], *order.pods.front(), alike.error()));
    }
  }
  return shared;
}

// One ordinary job, or one component, for all of the order's pods.
Ordered OrderTogether(const Placement& placement, Order order, const std::vector<Plan>& plans) {
  const auto shared = Fold(order, plans, Accommodate);
  if (!shared) return tl::unexpected(shared.error());
  order.request = order.planned = *shared;
  if (const auto laid = LayOut(placement, order, plans); !laid)
    return tl::unexpected(Reason{Cause::kInvalidGang, laid.error()});
  order.mark.terms = TermsOf(order);
  order.least = NeedsOf(order.request);
  return order;
}

Ordered OrderComponent(const Placement& placement, const Order& draft, const JobRequest& whole,
                       const std::vector<Plan>& all_plans, const Members& members) {
  Order own{.within = draft.within};
  std::vector<Plan> plans;
  for (const std::size_t member : members) {
    AddTo(own, draft.pods[member]);
    CopyWholeJobSettings(whole, plans.emplace_back(all_plans[member]).request);
  }
  // Its members have seats of their own size, as all do in a job that has unlike ones.
  return OrderTogether(placement, std::move(own), plans).map([&](Order component) {
    for (std::size_t place = component.parts.size(); place < plans.size(); ++place)
      component.parts.push_back({plans[place].portion, plans[place].request.gpus, place});
    return component;
  });
}

Ordered OrderApart(const Placement& placement, Order order, JobRequest whole,
                   const std::vector<Plan>& plans, const std::vector<Members>& shapes) {
  // Edits plans the components in turn, and must come to the same name and comment.
  const JobRequest& first = plans[shapes.front().front()].request;
  std::tie(whole.name, whole.comment, whole.working_dir) =
      std::tie(first.name, first.comment, first.working_dir);
  for (const Members& members : shapes) {
    Ordered component = OrderComponent(placement, order, whole, plans, members);
    if (!component) return component;
    order.components.push_back(std::move(*component));
  }
  order.request = order.components.front().request;
  order.planned = order.components.front().planned;
  order.mark.terms = TermsOf(order);
  order.mark.members = order.pods.size();
  return order;
}

// Where a job takes all GPUs of its nodes, it is those nodes that count.
std::uint64_t CountGpus(const Order& order, bool by_nodes) {
  std::uint64_t gpus = 0;
  for (const Order& it : order.Components())
    gpus += std::uint64_t{it.request.min_nodes} * std::min(it.request.gpus, by_nodes ? 1 : ~0U);
  return gpus;
}

bool NamesItsNodes(const Plan& plan) {
  const JobRequest& request = plan.request;
  return plan.max_nodes || request.min_nodes > 1 || request.segment > 0 ||
         !request.required_nodes.empty();
}

bool CouldStartOnSomeKind(const Context& context, Order order) {
  ChooseKindOfNode(context, order);
  return CouldStart(context.placement, order);
}

bool GainsByShapes(const Context& context, const Order& together, const Order& apart,
                   const std::vector<Plan>& plans) {
  // Numbers of nodes that all members name are those of the whole gang.
  if (std::ranges::all_of(plans, NamesItsNodes)) return false;
  if (CouldStartOnSomeKind(context, together)) {
    const bool by_nodes = together.request.all_gpus;
    return CountGpus(apart, by_nodes) < CountGpus(together, by_nodes) &&
           std::ranges::none_of(plans, NamesItsNodes) && CouldStartOnSomeKind(context, apart);
  }
  // If neither could, members that select different nodes are better told of their own.
  const auto selects_others = [&](const Order& it) {
    return !SelectAlike(*it.pods.front(), *apart.pods.front());
  };
  return std::ranges::any_of(apart.components, selects_others) ||
         CouldStartOnSomeKind(context, apart);
}

}  // namespace

Ordered OrderForShapes(const Context& context, const SlurmSettings& settings, const Order& draft,
                       const std::vector<Plan>& plans) {
  const Placement& placement = context.placement;
  const auto whole = Fold(draft, plans, AgreeOnWholeJob);
  if (!whole) return tl::unexpected(whole.error());
  const std::vector<Members> shapes = GroupByShape(plans);
  const bool may_split = settings.has_backfill && shapes.size() > 1 && shapes.size() <= kMostShapes;
  if (auto shared = Fold(draft, plans, Accommodate); !shared) {
    if (may_split) return OrderApart(placement, draft, *whole, plans, shapes);
    shared.error().message +=
        settings.has_backfill
            ? fmt::format(", or give the gang at most {} shapes of member", kMostShapes)
            : ". Members can choose different nodes only under SchedulerType=sched/backfill";
    return tl::unexpected(shared.error());
  }
  Ordered together = OrderTogether(placement, draft, plans);
  if (!together || !may_split) return together;
  Ordered apart = OrderApart(placement, draft, *whole, plans, shapes);
  return apart && GainsByShapes(context, *together, *apart, plans) ? apart : together;
}

}  // namespace berth::core
