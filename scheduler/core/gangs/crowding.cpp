#include "scheduler/core/gangs/crowding.h"

#include <algorithm>
#include <set>

namespace berth::core {
namespace {

// The indexes of the members, in sets that select the same nodes.
std::vector<std::vector<std::size_t>> GroupBySelectors(const std::vector<PodPtr>& pods) {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t member = 0; member < pods.size(); ++member) {
    auto group = std::ranges::find_if(
        groups, [&](const auto& it) { return SelectAlike(*pods[it.front()], *pods[member]); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(member);
  }
  return groups;
}

std::uint32_t CountNodesFor(const Placement& placement, const Order& order, std::size_t member,
                            const NodeGrant& size) {
  JobRequest request = order.request;
  request.cpus = size.cpus;
  request.memory_mib = size.memory_mib;
  request.gpus = size.gpus;
  return placement.CountNodesThatCouldHold(order.pods[member], request, order.within);
}

std::uint32_t DivideRoundingUp(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

}  // namespace

std::optional<Layout> Crowd(const Placement& placement, const Order& order, const Layout& usual,
                            const NodeLimits& limits, const MayShare& may_share) {
  const std::vector<std::vector<std::size_t>> groups = GroupBySelectors(order.pods);
  Layout crowded{.parts = usual.parts};
  std::vector<std::uint32_t> nodes_of_groups;
  bool any_is_short = false;
  for (const std::vector<std::size_t>& group : groups) {
    const std::uint32_t existing = CountNodesFor(placement, order, group.front(), usual.per_node);
    if (existing == 0) return std::nullopt;
    std::vector<Part> members;
    std::set<std::size_t> places;
    for (const std::size_t member : group)
      places.insert(members.emplace_back(usual.parts[member]).place);
    any_is_short = any_is_short || existing < places.size();

    // No more nodes than it takes to have that many members on the fullest.
    const std::uint32_t on_fullest =
        DivideRoundingUp(group.size(), std::min<std::size_t>(existing, places.size()));
    const std::uint32_t nodes =
        std::max(DivideRoundingUp(group.size(), on_fullest), groups.size() == 1 ? limits.least : 1);
    const std::vector<Layout> layouts =
        LayoutsOf(members, {.least = nodes, .most = nodes},
                  [&](std::size_t a, std::size_t b) { return may_share(group[a], group[b]); });
    if (layouts.empty()) return std::nullopt;
    const Layout& own = layouts.front();
    for (std::size_t i = 0; i < group.size(); ++i)
      crowded.parts[group[i]].place = crowded.nodes + own.parts[i].place;
    crowded.nodes += nodes_of_groups.emplace_back(nodes);
  }
  if (!any_is_short || crowded.nodes < limits.least ||
      crowded.nodes > limits.most.value_or(UINT32_MAX) ||
      crowded.nodes % std::max(limits.segment, 1U) != 0) {
    return std::nullopt;
  }
  crowded.per_node = FullestNodeOf(crowded);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (CountNodesFor(placement, order, groups[i].front(), crowded.per_node) < nodes_of_groups[i])
      return std::nullopt;
  }
  return crowded;
}

}  // namespace berth::core
