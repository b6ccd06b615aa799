#include "scheduler/core/gangs/ranks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/policy/text.h"
#include "scheduler/core/gangs/membership.h"

namespace berth::core {
namespace {

// Far below what Kubernetes allows a pod's annotations, and Linux one variable.
constexpr std::size_t kLongestNodeList = 32 << 10;

// More than a cluster has pods. Only a forged mark names so many.
constexpr std::uint32_t kMostMembers = 200'000;

enum class Holder { kNobody, kLeaves, kStays };

std::size_t PlaceOf(const Allocation& allocation, const std::string& slurm_node) {
  const std::vector<std::string>& nodes = allocation.Record().nodes;
  return std::ranges::find(nodes, slurm_node) - nodes.begin();
}

// A pod that an earlier release bound has no annotation, and the rank of its node.
std::size_t RankOn(const Allocation& allocation, const Seat& seat) {
  return seat.rank ? *seat.rank : PlaceOf(allocation, seat.slurm_node);
}

// The rank that its controller gave it, unless a member that stays has that; otherwise the lowest
// that is free. A pod with none waits for a member that is leaving, or else is added to `surplus`.
std::vector<std::optional<std::uint32_t>> GiveRanks(const std::vector<ManagedPod*>& pods,
                                                    std::vector<Holder> holders,
                                                    std::vector<ManagedPod*>& surplus) {
  std::vector<std::optional<std::uint32_t>> ranks(pods.size());
  std::vector<std::size_t> unranked;
  const auto take = [&](std::size_t pod, std::size_t rank) {
    if (std::exchange(holders[rank], Holder::kStays) == Holder::kNobody) ranks[pod] = rank;
  };
  for (std::size_t pod = 0; pod < pods.size(); ++pod) {
    const std::size_t own = RankOf(*pods[pod]->Object()).value_or(holders.size());
    own < holders.size() && holders[own] != Holder::kStays ? take(pod, own)
                                                           : unranked.push_back(pod);
  }
  auto next = unranked.begin();
  for (const Holder wanted : {Holder::kNobody, Holder::kLeaves}) {
    for (std::size_t rank = 0; rank < holders.size() && next != unranked.end(); ++rank) {
      if (holders[rank] == wanted) take(*next++, rank);
    }
  }
  for (; next != unranked.end(); ++next) surplus.push_back(pods[*next]);
  return ranks;
}

std::set<std::string> NodesInUse(const Allocation& allocation) {
  std::set<std::string> used;
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (seat.MayRun()) used.insert(seat.slurm_node);
  }
  return used;
}

// In `job`, or that component. With one node for each member, the node of its rank if that is free.
// Otherwise the fullest that has room for it.
std::optional<std::string> FindRoom(const Placement& placement, const Allocation& allocation,
                                    const Job& job, const Assignment& latecomer,
                                    const std::vector<Assignment>& earlier) {
  struct Use {
    Part load;
    bool closed = false;
  };
  std::map<std::string_view, Use> uses;
  const auto count = [&](const std::string& node, const Pod& pod, const std::optional<Part>& part) {
    Use& use = uses[node];
    use.closed = use.closed || !part || !latecomer.part || !latecomer.request->other_gres.empty() ||
                 !placement.MayShareNode(pod, *latecomer.pod->Object());
    if (part) use.load = {use.load.portion + part->portion, use.load.gpus + part->gpus};
  };
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (!seat.MayRun()) continue;
    count(seat.slurm_node, *seat.pod,
          seat.portion ? std::optional(Part{*seat.portion, seat.gpus}) : std::nullopt);
  }
  for (const Assignment& other : earlier) count(other.slurm_node, *other.pod->Object(), other.part);

  const Part needs = latecomer.part.value_or(Part());
  const auto has_room = [&](const std::string& node) {
    const Use& use = uses[node];
    if (latecomer.part && !placement.Arrange({latecomer.pod->Object()}, {node})) return false;
    return !use.closed && use.load.gpus + needs.gpus <= job.per_node.gpus &&
           (use.load.portion + needs.portion).FitsIn(Portion::Of(job.per_node));
  };
  // The other members have been told that rank 0 is on the first node.
  const bool has_own_node = !latecomer.part || latecomer.rank == 0;
  if (has_own_node && latecomer.rank < job.nodes.size() && has_room(job.nodes[latecomer.rank])) {
    return job.nodes[latecomer.rank];
  }
  std::optional<std::string> fullest;
  for (const std::string& node : job.nodes) {
    if (!has_room(node)) continue;
    if (!fullest || uses[node].load.portion.millicpus > uses[*fullest].load.portion.millicpus)
      fullest = node;
  }
  return fullest;
}

// The Nodes that the members which run have been told of.
std::vector<std::string> NodesAsTold(const Allocation& allocation) {
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (seat.pod && seat.MayRun() && seat.pod->annotations.contains(names::kNodes))
      return text::Split(ValueOf(seat.pod->annotations, names::kNodes));
  }
  return {};
}

// Members may have nodeSelectors of their own. Those come before the order of the nodes.
void HeedSelectors(const Placement& placement, const Allocation& allocation,
                   std::vector<Assignment>& assignments) {
  const auto suits = [&](const Assignment& it) {
    return placement.Arrange({it.pod->Object()}, {it.slurm_node}).has_value();
  };
  if (allocation.SharesNodes() || std::ranges::all_of(assignments, suits)) return;
  std::vector<PodPtr> pods;
  std::vector<std::string> nodes;
  std::set<std::string> used = NodesInUse(allocation);
  for (const Assignment& assignment : assignments) {
    pods.push_back(assignment.pod->Object());
    nodes.push_back(assignment.slurm_node);
    used.insert(assignment.slurm_node);
  }
  std::ranges::copy_if(allocation.Record().nodes, std::back_inserter(nodes),
                       [&](const std::string& node) { return !used.contains(node); });
  const auto places = placement.Arrange(pods, nodes);
  for (std::size_t i = 0; places && i < pods.size(); ++i)
    assignments[i].slurm_node = nodes[(*places)[i]];
}

}  // namespace

std::uint32_t CountRanks(const Allocation& allocation) {
  if (const Order* order = allocation.Ordered()) return order->pods.size();
  if (allocation.Mark().members != 0) return std::min(allocation.Mark().members, kMostMembers);
  return allocation.Record().nodes.size();
}

std::vector<ManagedPod*> WaitingByRank(const Roster& roster) {
  std::vector<std::tuple<std::optional<std::uint32_t>, std::string_view, ManagedPod*>> ranked;
  for (ManagedPod* pod : roster.Waiting())
    ranked.emplace_back(RankOf(*pod->Object()), pod->Object()->name, pod);
  std::ranges::stable_sort(
      ranked, {}, [](const auto& it) { return std::pair(std::get<0>(it), std::get<1>(it)); });
  std::vector<ManagedPod*> waiting;
  waiting.reserve(ranked.size());
  for (const auto& [rank, name, pod] : ranked) waiting.push_back(pod);
  return waiting;
}

std::vector<Assignment> AssignTogether(const Placement& placement, const Roster& roster,
                                       const Allocation& allocation) {
  const Order& order = *allocation.Ordered();
  std::vector<ManagedPod*> pods;
  for (const PodPtr& ordered : order.pods) pods.push_back(roster.Find(ordered->uid));
  std::vector<ManagedPod*> none;
  const auto ranks = GiveRanks(pods, std::vector(pods.size(), Holder::kNobody), none);
  std::map<PodUid, std::size_t> members;
  for (std::size_t member = 0; member < pods.size(); ++member)
    members[pods[member]->Uid()] = member;
  std::vector<Assignment> assignments(pods.size());
  for (const Job& granted : allocation.Record().Components()) {
    const Order& own = order.Components()[granted.offset];
    // Members that share a node move together to one that they select.
    const auto arranged =
        own.parts.empty() ? std::nullopt : placement.Arrange(own.pods, granted.nodes, own.Places());
    for (std::size_t i = 0; i < own.pods.size(); ++i) {
      const std::size_t member = members.at(own.pods[i]->uid);
      const auto part = own.parts.empty() ? std::nullopt : std::optional(own.parts[i]);
      const std::size_t place = part ? part->place : *ranks[member];
      const std::string& node = granted.nodes[arranged ? (*arranged)[place] : place];
      assignments[member] = {pods[member], node, &own.request, part, *ranks[member]};
    }
  }
  HeedSelectors(placement, allocation, assignments);
  return assignments;
}

std::vector<Assignment> AssignLatecomers(const Placement& placement, const Roster& roster,
                                         const Allocation& allocation,
                                         const std::vector<Latecomer>& latecomers,
                                         std::vector<ManagedPod*>& surplus) {
  std::vector holders(CountRanks(allocation), Holder::kNobody);
  bool any_leaves = false;
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (!seat.MayRun()) continue;
    const ManagedPod& holder = *roster.Find(uid);
    const bool stays = holder.Stays() || holder.AwaitsBinding();
    any_leaves = any_leaves || !stays;
    const std::size_t rank = RankOn(allocation, seat);
    if (rank < holders.size()) holders[rank] = stays ? Holder::kStays : Holder::kLeaves;
  }
  std::vector<ManagedPod*> pods;
  for (const Latecomer& latecomer : latecomers) pods.push_back(latecomer.pod);
  const auto ranks = GiveRanks(pods, std::move(holders), surplus);

  std::vector<Assignment> ranked;
  std::map<const ManagedPod*, std::span<const Job* const>> carriers;
  for (std::size_t i = 0; i < pods.size(); ++i) {
    if (!ranks[i]) continue;
    const Plan& plan = latecomers[i].plan;
    carriers[pods[i]] = latecomers[i].carriers;
    ranked.push_back({pods[i], "", &plan.request, {}, *ranks[i]});
    if (allocation.SharesNodes()) ranked.back().part = {plan.portion, plan.request.gpus};
  }
  // A small member must not take the only room that would do for a large one.
  std::ranges::stable_sort(ranked, std::greater(), [](const Assignment& it) {
    return it.part ? std::pair(it.part->gpus, it.part->portion.millicpus) : std::pair(0U, 0L);
  });
  std::vector<Assignment> assignments;
  for (Assignment& latecomer : ranked) {
    std::optional<std::string> node;
    for (const Job* carrier : carriers.at(latecomer.pod)) {
      if (!node) node = FindRoom(placement, allocation, *carrier, latecomer, assignments);
    }
    if (node) {
      latecomer.slurm_node = *node;
      if (const JobRequest* ordered = allocation.RequestOn(*node)) latecomer.request = ordered;
      assignments.push_back(latecomer);
    } else if (!any_leaves) {
      surplus.push_back(latecomer.pod);
    }
  }
  HeedSelectors(placement, allocation, assignments);
  return assignments;
}

PlaceInGang DescribeGang(const Placement& placement, const Allocation& allocation,
                         const std::vector<Assignment>& assignments) {
  std::map<std::string, std::size_t> lowest_ranks;
  const auto note = [&](const std::string& node, std::size_t rank) {
    std::size_t& lowest = lowest_ranks.emplace(node, rank).first->second;
    lowest = std::min(lowest, rank);
  };
  for (const auto& [uid, seat] : allocation.seats.All()) {
    if (seat.MayRun()) note(seat.slurm_node, RankOn(allocation, seat));
  }
  for (const Assignment& assignment : assignments) note(assignment.slurm_node, assignment.rank);
  std::vector<std::string> nodes = allocation.Record().nodes;
  // A node with no member keeps its place. A heterogeneous job's are not in the order of the ranks.
  const std::vector<std::string> told =
      allocation.Record().IsHeterogeneous() ? NodesAsTold(allocation) : std::vector<std::string>();
  for (std::size_t place = 0; place < nodes.size(); ++place) {
    const auto as_told = std::ranges::find(told, placement.NodeOf(nodes[place]).value_or(""));
    lowest_ranks.emplace(nodes[place], as_told == told.end() ? place : as_told - told.begin());
  }
  std::ranges::stable_sort(nodes, {},
                           [&](const std::string& node) { return lowest_ranks.at(node); });

  for (std::string& node : nodes) node = placement.NodeOf(node).value_or(node);
  std::string list = fmt::format("{}", fmt::join(nodes, ","));
  if (list.size() > kLongestNodeList) list.resize(list.rfind(',', kLongestNodeList));
  return PlaceInGang{.size = CountRanks(allocation), .nodes = std::move(list)};
}

std::vector<PodUid> SurplusOfGang(std::vector<const Seat*> seats, Portion /*grant*/) {
  std::ranges::sort(seats, std::greater(), [](const Seat* seat) {
    return std::tuple(!seat->IsLeaving(), seat->pod->created, seat->pod->uid);
  });
  // Members that share nodes have a place by their rank, and others by their node.
  std::set<std::pair<std::string, std::optional<std::uint32_t>>> places;
  std::vector<PodUid> surplus;
  for (const Seat* seat : seats) {
    if (seat->portion && !seat->rank) continue;
    const bool is_alone = seat->portion ? places.emplace("", seat->rank).second
                                        : places.emplace(seat->slurm_node, std::nullopt).second;
    if (!is_alone) surplus.push_back(seat->pod->uid);
  }
  return surplus;
}

}  // namespace berth::core
