#include "scheduler/core/gangs/layout.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace berth::core {
namespace {

auto BulkOf(const Part& part) {
  return std::tuple(part.gpus, part.portion.millicpus, part.portion.bytes);
}

// Workers keep a node each. They are the members with GPUs, or else those of the commonest size.
std::vector<bool> FindWorkers(const std::vector<Part>& members) {
  std::map<decltype(BulkOf({})), int> counts;
  for (const Part& member : members) ++counts[BulkOf(member)];
  const auto commonest = std::ranges::max_element(
      counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  const bool any_gpus = std::ranges::any_of(members, &Part::gpus);
  std::vector<bool> workers;
  for (const Part& member : members) {
    workers.push_back(any_gpus ? member.gpus > 0 : BulkOf(member) == commonest->first);
  }
  return workers;
}

// From the fewest to the most. Each costs a layout, so the steps between them grow.
std::set<std::uint32_t> NodeCountsToTry(std::uint32_t workers, std::uint32_t members,
                                        const NodeLimits& limits) {
  const auto within_limits = [&](std::uint32_t count) {
    return std::max(limits.least, std::min(count, limits.most.value_or(count)));
  };
  const std::uint32_t segment = std::max(limits.segment, 1U);
  const std::uint32_t most = within_limits(members);
  std::set<std::uint32_t> counts;
  for (std::uint32_t more = 0; within_limits(workers) + more < most;
       more = std::max(2 * more, 1U)) {
    const std::uint32_t count = (within_limits(workers) + more + segment - 1) / segment * segment;
    if (count <= most) counts.insert(count);
  }
  // If nothing else is left, Slurm is the one to say that it does not go with the segment.
  if (most % segment == 0 || counts.empty()) counts.insert(most);
  return counts;
}

// Neighbouring ranks share a node, as they do under srun.
bool PlaceInBlocks(Layout& layout, const MayShare& may_share) {
  const std::size_t size = layout.parts.size();
  for (std::size_t member = 0, first = 0; member < size; ++member) {
    layout.parts[member].place = member * std::min<std::size_t>(layout.nodes, size) / size;
    if (layout.parts[first].place != layout.parts[member].place) first = member;
    for (std::size_t other = first; other < member; ++other) {
      if (!may_share(other, member)) return false;
    }
  }
  return true;
}

// Workers first, and then from the largest down: each goes to the emptiest node that may have it.
bool PlaceBySize(Layout& layout, const std::vector<bool>& workers, const MayShare& may_share) {
  std::vector<std::size_t> order(layout.parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t member) {
    return std::pair(bool{workers[member]}, BulkOf(layout.parts[member]));
  });
  std::vector<std::vector<std::size_t>> members_on(layout.nodes);
  std::vector<Part> loads(layout.nodes);
  std::set<std::pair<decltype(BulkOf({})), std::size_t>> by_load;
  for (std::size_t place = 0; place < layout.nodes; ++place) by_load.emplace(BulkOf({}), place);
  for (const std::size_t member : order) {
    const auto node = std::ranges::find_if(by_load, [&](const auto& entry) {
      return std::ranges::all_of(members_on[entry.second],
                                 [&](std::size_t other) { return may_share(other, member); });
    });
    if (node == by_load.end()) return false;
    Part& part = layout.parts[member];
    part.place = node->second;
    Part& load = loads[part.place];
    load = {load.portion + part.portion, load.gpus + part.gpus};
    members_on[part.place].push_back(member);
    by_load.erase(node);
    by_load.emplace(BulkOf(load), part.place);
  }
  return true;
}

}  // namespace

NodeGrant FullestNodeOf(const Layout& layout) {
  std::vector<Part> loads(layout.nodes);
  Part most;
  for (const Part& part : layout.parts) {
    Part& load = loads[part.place];
    load = {load.portion + part.portion, load.gpus + part.gpus};
    most = {Widest(most.portion, load.portion), std::max(most.gpus, load.gpus)};
  }
  return {most.portion.Cpus(), most.portion.Mebibytes(), most.gpus};
}

std::vector<Layout> LayoutsOf(const std::vector<Part>& members, const NodeLimits& limits,
                              const MayShare& may_share) {
  const std::vector<bool> workers = FindWorkers(members);
  const bool all_equal = std::ranges::all_of(
      members, [&](const Part& member) { return BulkOf(member) == BulkOf(members.front()); });
  std::vector<Layout> layouts;
  for (const std::uint32_t nodes :
       NodeCountsToTry(std::ranges::count(workers, true), members.size(), limits)) {
    Layout layout{.nodes = nodes, .parts = members};
    const bool in_blocks =
        (all_equal || nodes >= members.size()) && PlaceInBlocks(layout, may_share);
    if (!in_blocks && !PlaceBySize(layout, workers, may_share)) continue;
    layout.per_node = FullestNodeOf(layout);
    layouts.push_back(std::move(layout));
  }
  if (limits.whole_nodes) return layouts;
  std::ranges::stable_sort(layouts, {}, [](const Layout& layout) {
    const std::uint64_t nodes = layout.nodes;
    return std::pair(nodes * layout.per_node.gpus, nodes * layout.per_node.cpus);
  });
  return layouts;
}

}  // namespace berth::core
