#include "scheduler/core/gangs/gang_order.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/policy/amendable.h"
#include "scheduler/core/gangs/crowding.h"

namespace berth::core {
namespace {

// The strictest that any member sets.
Result<NodeLimits> LimitsOf(const JobRequest& shared, const std::vector<Plan>& plans) {
  NodeLimits limits{.segment = shared.segment, .whole_nodes = shared.sharing == Sharing::kNobody};
  for (const Plan& plan : plans) {
    limits.least = std::max(limits.least, plan.request.min_nodes);
    if (plan.max_nodes) limits.most = std::min(limits.most.value_or(UINT32_MAX), *plan.max_nodes);
  }
  const std::uint32_t required = CountRequiredNodes(shared);
  if (limits.most && *limits.most < std::max(limits.least, required)) {
    return Fail(fmt::format("A member's max-nodes is {}, but {} {}: make them agree", *limits.most,
                            required > limits.least ? "required-nodes names" : "min-nodes is",
                            std::max(limits.least, required)));
  }
  limits.least = std::max(limits.least, required);
  return limits;
}

// A pod that asks a kubelet for as much as the members of any one node do together. Devices are
// left to Slurm, and to the check of each member.
PodPtr CrowdOf(const Placement& placement, const std::vector<PodPtr>& pods, const Layout& layout) {
  const bool uses_dra =
      std::ranges::any_of(pods, [&](auto& pod) { return placement.UsesDra(*pod); });
  Pod crowd{.uid = pods[0]->uid,
            .ns = pods[0]->ns,
            .labels = pods[0]->labels,
            .tolerations = pods[0]->tolerations};
  std::vector<Resources> sums(layout.nodes);
  for (std::size_t member = 0; member < pods.size(); ++member) {
    for (const auto& [name, amount] : pods[member]->requests) {
      if (IsGpu(name) || (uses_dra && name.find('/') != name.npos)) continue;
      Quantity& sum = sums[layout.parts[member].place][name];
      sum += amount;
      crowd.requests[name] = std::max(crowd.requests[name], sum);
    }
  }
  return std::make_shared<const Pod>(std::move(crowd));
}

void Apply(const Placement& placement, const Layout& layout, Order& order) {
  JobRequest& request = order.request;
  request.min_nodes = request.max_nodes = layout.nodes;
  request.cpus = layout.per_node.cpus;
  request.memory_mib = layout.per_node.memory_mib;
  request.gpus = layout.per_node.gpus;
  const bool one_each = layout.nodes == order.pods.size();
  order.mark.members = one_each ? 0 : order.pods.size();
  order.parts = one_each ? std::vector<Part>() : layout.parts;
  order.crowd = layout.nodes < order.pods.size() ? CrowdOf(placement, order.pods, layout) : nullptr;
}

const Layout& ChooseLayout(const Placement& placement, const std::vector<Layout>& layouts,
                           Order& order) {
  for (const Layout& layout : layouts) {
    Apply(placement, layout, order);
    if (!order.crowd || placement.CouldEverHold(order.pods, *order.crowd, order.request))
      return layout;
  }
  // No node is large enough for any of them, as the filters or Slurm will say of the loosest.
  const Layout& loosest = *std::ranges::max_element(layouts, {}, &Layout::nodes);
  Apply(placement, loosest, order);
  return loosest;
}

}  // namespace

Result<void> LayOut(const Placement& placement, Order& order, const std::vector<Plan>& plans) {
  const auto limits = LimitsOf(order.request, plans);
  if (!limits) return Fail(limits.error());
  std::vector<Part> members;
  for (const Plan& plan : plans) members.push_back({plan.portion, plan.request.gpus});
  const MayShare may_share = [&](std::size_t a, std::size_t b) {
    return order.request.other_gres.empty() &&
           placement.MayShareNode(*order.pods[a], *order.pods[b]);
  };
  const std::vector<Layout> layouts = LayoutsOf(members, *limits, may_share);
  if (layouts.empty()) {
    return Fail(fmt::format(
        "The gang's {} members cannot be on so few nodes: host ports, anti-affinity, spread "
        "constraints or devices keep them apart. Raise max-nodes, and make the gang's size a "
        "multiple of its segment if it has one",
        members.size()));
  }
  const Layout& usual = ChooseLayout(placement, layouts, order);
  if (const auto crowded = Crowd(placement, order, usual, *limits, may_share))
    Apply(placement, *crowded, order);
  return {};
}

}  // namespace berth::core
