#include "scheduler/placement/components.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "scheduler/placement/pairing.h"
#include "scheduler/placement/survey.h"

namespace berth::placement {
namespace {

using Candidates = std::vector<std::size_t>;

std::string NameOf(const Demand& component) {
  return fmt::format("member {}", component.pods.front()->name);
}

// Whether the components before one could take so many of its nodes that too few are left.
bool MayCrowdOut(const std::vector<Demand>& components, const std::vector<Candidates>& candidates) {
  std::set<std::size_t> of_earlier;
  std::size_t needed_earlier = 0;
  for (std::size_t i = 0; i < components.size(); ++i) {
    const std::size_t needed = components[i].request.min_nodes;
    const std::size_t shared = std::ranges::count_if(
        candidates[i], [&](std::size_t node) { return of_earlier.contains(node); });
    if (candidates[i].size() < needed + std::min(shared, needed_earlier)) return true;
    of_earlier.insert(candidates[i].begin(), candidates[i].end());
    needed_earlier += needed;
  }
  return false;
}

// Finds each component nodes of its own, and excludes those from the components before it. Returns
// false if there are too few for that.
bool SetNodesAside(const Cluster& cluster, const std::vector<Demand>& components,
                   const std::vector<Candidates>& candidates, std::vector<Feasibility>& answers) {
  std::vector<Candidates> options;
  std::vector<std::size_t> owners;
  for (std::size_t i = 0; i < components.size(); ++i) {
    options.insert(options.end(), components[i].request.min_nodes, candidates[i]);
    owners.resize(options.size(), i);
  }
  const auto chosen = Pair(options);
  if (!chosen) return false;
  for (std::size_t i = 0; i < components.size(); ++i) {
    // Slurm refuses a job that excludes a node which it requires.
    if (!components[i].request.required_nodes.empty()) continue;
    std::set<std::string> excluded(answers[i].excluded.begin(), answers[i].excluded.end());
    for (std::size_t place = 0; place < owners.size(); ++place) {
      if (owners[place] > i) excluded.insert(cluster.slots[(*chosen)[place]]->node.name);
    }
    answers[i].excluded.assign(excluded.begin(), excluded.end());
  }
  return true;
}

Feasibility TooFewForAll(const std::vector<Demand>& components,
                         const std::vector<Candidates>& candidates) {
  std::string summary = "Unlike members do not share a node, and too few suit them together";
  for (std::size_t i = 0; i < components.size(); ++i) {
    summary +=
        fmt::format("{} {} and its like need {} of {}", i == 0 ? ':' : ';', NameOf(components[i]),
                    components[i].request.min_nodes, candidates[i].size());
  }
  return {.verdict = Feasibility::Verdict::kInfeasible,
          .summary = summary + ".",
          .new_node_helps = true};
}

}  // namespace

Feasibility Combine(const Cluster& cluster, const std::vector<Demand>& components,
                    std::vector<Feasibility> alone) {
  for (std::size_t i = 0; i < components.size(); ++i) {
    std::string& summary = alone[i].summary;
    if (!summary.empty()) summary = fmt::format("For {}, {}", NameOf(components[i]), summary);
  }
  const auto worst = std::ranges::max_element(alone, {}, &Feasibility::verdict);
  if (worst->verdict != Feasibility::Verdict::kFeasible) return std::move(*worst);

  std::vector<Candidates> candidates;
  // A component that no nodes could ever hold gets Slurm's own words.
  bool slurm_refuses = false;
  for (std::size_t i = 0; i < components.size(); ++i) {
    candidates.push_back(ListCandidates(cluster, components[i].request, alone[i].excluded));
    slurm_refuses = slurm_refuses || candidates[i].size() < components[i].request.min_nodes;
  }
  if (!slurm_refuses && MayCrowdOut(components, candidates) &&
      !SetNodesAside(cluster, components, candidates, alone)) {
    return TooFewForAll(components, candidates);
  }
  Feasibility whole = std::move(alone.front());
  for (Feasibility& further : std::span(alone).subspan(1)) {
    whole.excluded_further.push_back(std::move(further.excluded));
    if (!whole.summary.empty() && !further.summary.empty()) whole.summary += " ";
    whole.summary += further.summary;
  }
  return whole;
}

bool LeavesEnoughNodes(const Cluster& cluster, const std::vector<Demand>& components,
                       const Feasibility& feasible) {
  for (std::size_t i = 0; i < components.size(); ++i) {
    const JobRequest& request = components[i].request;
    if (ListCandidates(cluster, request, feasible.ExcludedFor(i)).size() < request.min_nodes)
      return false;
  }
  return true;
}

}  // namespace berth::placement
