#include "scheduler/placement/survey.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <span>
#include <utility>

#include "bridge/model/hostlist.h"
#include "scheduler/placement/filter.h"
#include "scheduler/placement/matching.h"
#include "scheduler/placement/member_in_the_way.h"
#include "scheduler/placement/pairing.h"

namespace berth::placement {
namespace {

constexpr std::size_t kMostNodesDescribed = 4;
constexpr std::size_t kLongestReason = 120;
constexpr std::int64_t kUsualPodsOfKubelet = 110;

using Names = std::vector<std::string>;

Names Sorted(Names names) {
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

// Policy has refused any list that does not expand.
Names Expand(const std::string& list) {
  return list.empty() ? Names() : Sorted(ExpandHostList(list).value_or(Names()));
}

bool Has(const Names& sorted, const Slot& slot) {
  return std::binary_search(sorted.begin(), sorted.end(), slot.node.name);
}

// The nodes that a request leaves to Slurm, before any filter.
struct Reach {
  Reach(Names in_partitions, const JobRequest& request)
      : partitions(std::move(in_partitions)),
        required(Expand(request.required_nodes)),
        excluded(Expand(request.excluded_nodes)),
        only_required(required.size() >= std::max({request.min_nodes, request.max_nodes, 1U})) {}

  bool Covers(const Slot& slot) const {
    return slot.InAny(partitions) && (!only_required || Has(required, slot));
  }

  const Names partitions;
  const Names required;
  const Names excluded;
  const bool only_required;
};

struct Counts {
  std::size_t total = 0;
  std::size_t unheld = 0;
  std::size_t suitable = 0;
  std::size_t contended = 0;
  std::size_t open = 0;  // Suitable, not contended, and not known to be full or out of service.
  bool required_unsuitable = false;
  bool required_contended = false;
};

Feasibility::Verdict Conclude(const Counts& counts, std::size_t needed) {
  using enum Feasibility::Verdict;
  // An unknown partition, or one with too few nodes, gets Slurm's own words.
  if (counts.total < needed) return kFeasible;
  if (counts.suitable < needed || counts.required_unsuitable) return kInfeasible;
  if (counts.required_contended || (counts.contended > 0 && counts.open < needed)) {
    return kContended;
  }
  return kFeasible;
}

std::string_view StateOf(const SlurmNode& node) {
  if (node.invalid) return "invalid";
  if (node.down) return "down";
  return node.drained ? "drained" : "";
}

bool IsFreeNow(const Slot& slot, const Share& share) {
  return StateOf(slot.node).empty() && !FullInSlurm(slot, share);
}

// Slurm would put two pods that each need a node's one channel on the same node.
bool MayLoseDevices(const Cluster& cluster, const Wants& wants) {
  return wants.HasUncounted() && std::ranges::any_of(cluster.unsettled, [&](const auto& entry) {
           return Wants(cluster, *entry.second.pod).HasUncounted();
         });
}

Objection OtherKindOfNode(const Config& config, const JobRequest& request) {
  if (request.external) return {"node(s) had a slurmd, and this job is for those with none"};
  if (config.nodes.external) return {"node(s) had no slurmd, and this job is for those with one"};
  return {"node(s) had no slurmd, and Berth's nodes.external.enabled is off"};
}

Feasibility SurveyTogether(const Cluster& cluster, const Question& question) {
  const std::vector<PodPtr>& pods = question.pods;
  const JobRequest& request = question.request;
  const bool heed_unsettled = question.heed_unsettled && !cluster.unsettled.empty();
  const auto moment =
      question.slurm_waits ? Filter::Moment::kQueueing : Filter::Moment::kQueueingWarily;
  const Reach reach(question.partitions, request);
  const Names allowed = Sorted(question.within);
  const Share share = Share::Of(request);

  std::list<Filter> filters;
  std::string problem;
  const Pod* troubled = nullptr;
  bool must_wait = false;
  for (const PodPtr& pod : pods) {
    const Filter& filter = filters.emplace_back(cluster, *pod, request, moment);
    if (problem.empty()) problem = filter.volumes().problem();
    const Wants& wants = filter.devices().wants();
    if (problem.empty() && wants.problem) problem = wants.problem->message;
    if (!problem.empty() && troubled == nullptr) troubled = pod.get();
    must_wait =
        must_wait ||
        (heed_unsettled && (DependsOnUnsettled(cluster, *pod) || MayLoseDevices(cluster, wants)));
    if (filters.size() > 1 && filter.Repeats(*std::prev(filters.end(), 2))) filters.pop_back();
  }

  Feasibility result;
  Counts counts;
  Tally tally;
  Objections objections;
  for (const Slot* slot : cluster.slots) {
    const bool covered = reach.Covers(*slot);
    const bool beyond_parent = !allowed.empty() && !Has(allowed, *slot);
    const bool may_go_anywhere = request.partition.empty() || cluster.plugin_may_route;
    if (!covered && !beyond_parent && !may_go_anywhere) continue;
    // Slurm keeps other jobs off external nodes by itself, but not external jobs off other nodes.
    if (!covered && slot->node.external && !request.external) continue;

    objections.clear();
    if (beyond_parent) {
      objections.push_back({"node(s) weren't among the parent job's nodes"});
    } else if (Has(reach.excluded, *slot)) {
      objections.push_back({"node(s) were listed in excluded-nodes"});
    } else if (slot->node.external != request.external) {
      objections.push_back(OtherKindOfNode(cluster.config, request));
    } else if (const auto unheld =
                   cluster.hold_rules.Judge(slot->node, question.partitions, request.qos)) {
      objections.push_back(*unheld);
      counts.unheld += covered;
    } else if (!problem.empty()) {
      objections.push_back({"{}", problem});
    }
    for (auto it = filters.begin(); it != filters.end() && objections.empty(); ++it) {
      it->Judge(*slot, objections);
    }
    const bool suitable = objections.empty();
    const auto contends = [&](const Filter& filter) { return filter.Contended(*slot); };
    const bool contended =
        suitable && heed_unsettled && std::any_of(filters.begin(), filters.end(), contends);
    if (!suitable || contended) result.excluded.push_back(slot->node.name);
    if (!covered) continue;

    ++counts.total;
    counts.suitable += suitable;
    counts.contended += contended;
    if (heed_unsettled && suitable && !contended) {
      counts.open += IsFreeNow(*slot, share);
    }
    if (Has(reach.required, *slot)) {
      counts.required_unsuitable |= !suitable;
      counts.required_contended |= contended;
    }
    for (const Objection& objection : objections) tally.Add(objection);
  }

  if (!reach.excluded.empty()) {
    result.excluded.insert(result.excluded.end(), reach.excluded.begin(), reach.excluded.end());
    result.excluded = Sorted(std::move(result.excluded));
  }
  const std::size_t needed = std::max(request.min_nodes, 1U);
  result.verdict = Conclude(counts, needed);
  if (must_wait && result.verdict == Feasibility::Verdict::kFeasible) {
    result.verdict = Feasibility::Verdict::kContended;
  }
  result.waiting_helps = counts.unheld == 0 || counts.total - counts.unheld >= needed;
  result.new_node_helps =
      result.waiting_helps && problem.empty() && allowed.empty() && !counts.required_unsuitable;
  if (!problem.empty()) {
    result.verdict = Feasibility::Verdict::kInfeasible;
    result.summary = fmt::format("0/{} nodes are available: {}.", counts.total, problem);
    if (pods.size() > 1) result.summary += fmt::format(" That is member {}'s.", troubled->name);
  } else if (!tally.empty()) {
    result.summary = tally.Summary(counts.suitable, counts.total);
    if (counts.suitable > 0 && counts.suitable < needed) {
      result.summary += fmt::format(" The job needs {}.", needed);
    } else if (counts.suitable > 0 && counts.required_unsuitable) {
      result.summary += " One of the others is in required-nodes.";
    }
    if (result.verdict == Feasibility::Verdict::kInfeasible && filters.size() > 1) {
      std::vector<const Slot*> covered;
      std::ranges::copy_if(cluster.slots, std::back_inserter(covered),
                           [&](const Slot* it) { return reach.Covers(*it); });
      result.summary += NameMemberInTheWay(filters, covered);
    }
  }
  return result;
}

// Slurm cannot be told which nodes are for which members. So each place gets one, and all other
// nodes are excluded.
std::optional<Feasibility> SurveyApart(const Cluster& cluster, const Question& question) {
  const std::vector<std::vector<PodPtr>> groups = GroupByPlace(question.pods, question.places);
  if (groups.size() != question.request.min_nodes) return std::nullopt;
  JobRequest alone = question.request;
  alone.min_nodes = alone.max_nodes = 1;
  const Share share = Share::Of(alone);
  std::vector<std::vector<std::size_t>> options;
  for (const std::vector<PodPtr>& group : groups) {
    const Names excluded =
        SurveyTogether(cluster, {group, alone, question.within, question.partitions, false,
                                 question.slurm_waits})
            .excluded;
    std::vector<std::size_t>& own = options.emplace_back();
    for (std::size_t i = 0; i < cluster.slots.size(); ++i) {
      if (cluster.slots[i]->InAny(question.partitions) && !Has(excluded, *cluster.slots[i]))
        own.push_back(i);
    }
    std::ranges::stable_partition(
        own, [&](std::size_t i) { return IsFreeNow(*cluster.slots[i], share); });
  }
  auto chosen = Pair(options);
  if (!chosen) return std::nullopt;
  std::ranges::sort(*chosen);
  Feasibility result{.summary =
                         "The members' nodeSelectors differ, so Berth chose a node for each."};
  for (std::size_t i = 0; i < cluster.slots.size(); ++i) {
    if (!std::ranges::binary_search(*chosen, i))
      result.excluded.push_back(cluster.slots[i]->node.name);
  }
  return result;
}

bool RepelsItsLike(const Pod& pod) {
  return !pod.host_ports.empty() ||
         std::ranges::any_of(pod.required_anti_affinity, [&](const PodAffinityTerm& term) {
           return term.selector && Matches(*term.selector, pod.labels);
         });
}

Amounts SpareOn(const Host& host) {
  Amounts spare = host.allocatable;
  spare.Add(host.used, -1);
  return spare;
}

std::int64_t CountRoom(const Amounts& spare, const Amounts& demand) {
  Milli room = spare.pods / demand.pods;
  if (demand.cpu > 0) room = std::min(room, spare.cpu / demand.cpu);
  if (demand.memory > 0) room = std::min(room, spare.memory / demand.memory);
  for (const auto& [name, amount] : demand.others)
    room = std::min(room, spare.Other(name) / amount);
  return static_cast<std::int64_t>(std::max<Milli>(room, 0));
}

bool IsLargeEnough(const SlurmNode& node, const JobRequest& request) {
  return node.cpus >= request.cpus && node.gpus >= request.gpus &&
         (!node.counts_memory || node.memory_mib >= request.memory_mib);
}

bool HasGpuType(const SlurmNode& node, const JobRequest& request) {
  return request.gpu_type.empty() ||
         std::ranges::count(node.gres, request.gpu_type, &Gres::type) > 0;
}

// If Slurm's jobs were gone from it.
bool CouldHold(const Slot& slot, const std::vector<PodPtr>& pods, const Amounts& demand,
               const JobRequest& request) {
  const SlurmNode& node = slot.node;
  if (!IsLargeEnough(node, request)) return false;
  if (!slot.host) return node.cloud;
  Amounts spare = SpareOn(*slot.host);
  spare.Add(slot.held, +1);
  const auto selects = [&](const PodPtr& pod) { return Selects(*pod, *slot.host->node); };
  return CountRoom(spare, demand) > 0 && std::ranges::all_of(pods, selects);
}

}  // namespace

std::vector<std::size_t> ListCandidates(const Cluster& cluster, const JobRequest& request,
                                        const Names& excluded) {
  const bool may_be_routed = cluster.plugin_may_route && request.partition.empty();
  const Reach reach(may_be_routed ? Names() : cluster.PartitionsOf(request), request);
  std::vector<std::size_t> candidates;
  for (std::size_t i = 0; i < cluster.slots.size(); ++i) {
    const Slot& slot = *cluster.slots[i];
    // 22.05 hides the size of a cloud node that is powered down.
    const bool may_fit = slot.node.cpus == 0 ||
                         (IsLargeEnough(slot.node, request) && HasGpuType(slot.node, request));
    if (may_fit && slot.node.external == request.external && reach.Covers(slot) &&
        !Has(excluded, slot)) {
      candidates.push_back(i);
    }
  }
  std::ranges::stable_partition(
      candidates, [&](std::size_t i) { return IsFreeNow(*cluster.slots[i], Share::Of(request)); });
  return candidates;
}

bool NeedsExternalJob(const Cluster& cluster, const Question& question) {
  JobRequest request = question.request;
  const Reach reach(question.partitions, request);
  std::size_t external = 0;
  std::size_t ordinary = 0;
  for (const Slot* slot : cluster.slots) {
    if (slot->node.external && Has(reach.required, *slot)) return true;
    if (reach.Covers(*slot)) ++(slot->node.external ? external : ordinary);
  }
  if (external == 0 || ordinary == 0) return external > 0;

  // Berth cannot tell which nodes these leave, and has given external ones nothing of the kind.
  if (!request.reservation.empty() || !request.constraints.empty() || !request.other_gres.empty() ||
      !reach.required.empty()) {
    return false;
  }
  const auto has_enough = [&](bool of_external_kind, bool free_now) {
    request.external = of_external_kind;
    const Names excluded =
        Survey(cluster, {question.pods, request, question.within, question.partitions}).excluded;
    return std::cmp_greater_equal(
        std::ranges::count_if(cluster.slots,
                              [&](const Slot* slot) {
                                if (!reach.Covers(*slot) || Has(excluded, *slot)) return false;
                                return !free_now || IsFreeNow(*slot, Share::Of(request));
                              }),
        request.min_nodes);
  };
  // Only pods can use external nodes, so those are filled first.
  return has_enough(true, /*free_now=*/true) ||
         (!has_enough(false, /*free_now=*/false) && has_enough(true, /*free_now=*/false));
}

std::uint32_t CountAllGpus(const Cluster& cluster, const Question& question) {
  JobRequest request = question.request;
  const Reach reach(question.partitions, request);
  std::map<std::uint32_t, std::vector<const Slot*>> by_gpus;
  for (const Slot* slot : cluster.slots) {
    const SlurmNode& node = slot->node;
    if (node.gpus >= request.gpus && !node.external && HasGpuType(node, request) &&
        reach.Covers(*slot))
      by_gpus[node.gpus].push_back(slot);
  }
  if (by_gpus.size() < 2) return by_gpus.empty() ? request.gpus : by_gpus.begin()->first;

  std::optional<std::uint32_t> possible;
  for (const auto& [gpus, slots] : by_gpus) {
    request.gpus = request.node_gpus = gpus;
    const Names excluded =
        Survey(cluster, {question.pods, request, question.within, question.partitions}).excluded;
    std::uint32_t suitable = 0;
    std::uint32_t idle = 0;
    for (const Slot* slot : slots) {
      if (Has(excluded, *slot)) continue;
      ++suitable;
      idle +=
          slot->taken.gpus == 0 && slot->native_gpus.empty() && StateOf(slot->node).empty() ? 1 : 0;
    }
    if (idle >= request.min_nodes) return gpus;
    if (suitable >= request.min_nodes && !possible) possible = gpus;
  }
  // With the most, no node is ruled out for its GPUs, and so each gives its own reason.
  return possible.value_or(by_gpus.rbegin()->first);
}

std::vector<NodeRoom> SurveyRoom(const Cluster& cluster, const Pod& pod, const JobRequest& request,
                                 const Names& excluded) {
  const Reach reach(cluster.PartitionsOf(request), request);
  const Amounts demand = Amounts::OfPod(pod.requests);
  const std::int64_t most = RepelsItsLike(pod) ? 1 : INT64_MAX;
  std::vector<NodeRoom> rooms;
  for (const Slot* slot : cluster.slots) {
    if (!reach.Covers(*slot) || Has(excluded, *slot) || !StateOf(slot->node).empty()) continue;
    // A cloud node has no Node until it has booted.
    const std::int64_t room =
        slot->host ? CountRoom(SpareOn(*slot->host), demand) : kUsualPodsOfKubelet;
    rooms.push_back({&slot->node, std::min(room, most)});
  }
  return rooms;
}

bool CouldEverHold(const Cluster& cluster, const std::vector<PodPtr>& pods, const Pod& crowd,
                   const JobRequest& request) {
  const Reach reach(cluster.PartitionsOf(request), request);
  const Amounts demand = Amounts::OfPod(crowd.requests);
  std::uint32_t found = 0;
  for (const Slot* slot : cluster.slots) {
    const bool is_required = Has(reach.required, *slot);
    if (!is_required && found >= request.min_nodes) continue;
    const bool holds = reach.Covers(*slot) && !Has(reach.excluded, *slot) &&
                       CouldHold(*slot, pods, demand, request);
    if (is_required && !holds) return false;
    found += holds ? 1 : 0;
  }
  return found >= request.min_nodes;
}

std::size_t CountNodesThatCouldHold(const Cluster& cluster, const Question& question) {
  const Reach reach(question.partitions, question.request);
  const Names allowed = Sorted(question.within);
  // Slurm's sizes are enough to go by, and a kubelet's room may soon change.
  const Amounts demand = Amounts::OfPod({});
  return std::ranges::count_if(cluster.slots, [&](const Slot* slot) {
    return reach.Covers(*slot) && !Has(reach.excluded, *slot) &&
           (allowed.empty() || Has(allowed, *slot)) &&
           CouldHold(*slot, question.pods, demand, question.request);
  });
}

Feasibility Survey(const Cluster& cluster, const Question& question) {
  Feasibility together = SurveyTogether(cluster, question);
  // Kueue's topology-aware scheduling gives each member a nodeSelector of its own.
  const auto differs = [&](const PodPtr& pod) { return !SelectAlike(*pod, *question.pods[0]); };
  const auto members =
      std::span(question.pods)
          .first(question.places.empty() ? question.pods.size() : question.places.size());
  if (together.verdict != Feasibility::Verdict::kInfeasible ||
      !question.request.required_nodes.empty() || std::ranges::none_of(members, differs)) {
    return together;
  }
  return SurveyApart(cluster, question).value_or(together);
}

std::string DescribeUnavailable(const Cluster& cluster, const JobRequest& request) {
  const Reach reach(cluster.PartitionsOf(request), request);
  Names clauses;
  std::size_t unavailable = 0;
  // Those that have a Node come first: a deployment may declare many nodes that it never runs.
  for (const bool mapped : {true, false}) {
    for (const Slot* slot : cluster.slots) {
      const SlurmNode& node = slot->node;
      if (StateOf(node).empty() || (slot->host != nullptr) != mapped) continue;
      if (!reach.Covers(*slot) || Has(reach.excluded, *slot)) continue;
      if (++unavailable > kMostNodesDescribed) continue;
      clauses.push_back(fmt::format("{} is {}", node.name, StateOf(node)));
      if (node.reason.empty()) continue;
      clauses.back() += fmt::format(" ({})", node.reason.substr(0, kLongestReason));
    }
  }
  if (unavailable > clauses.size()) {
    clauses.push_back(fmt::format("{} more are out of service", unavailable - clauses.size()));
  }
  return fmt::format("{}", fmt::join(clauses, ", "));
}

}  // namespace berth::placement
