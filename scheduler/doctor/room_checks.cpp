#include "scheduler/doctor/room_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "bridge/model/annotations.h"
#include "bridge/model/gpus.h"
#include "bridge/policy/text.h"

namespace berth::doctor {
namespace {

using Amounts = std::vector<std::pair<std::string_view, Quantity>>;

// A Slurm node, its Node, and the pods there that have no Slurm job.
struct Host {
  const SlurmNode& slurm_node;
  const Node& node;
  std::vector<const Pod*> pods;
};

std::vector<Host> HostsIn(const Facts& facts, const Placement& placement) {
  std::map<std::string, std::vector<const Pod*>> others;
  for (const PodPtr& pod : *facts.pods) {
    if (pod->Finished() || pod->annotations.contains(names::kJobId)) continue;
    others[pod->node_name].push_back(pod.get());
  }
  std::vector<Host> hosts;
  for (const SlurmNode& node : *facts.slurm_nodes) {
    if (const auto name = placement.NodeOf(node.name))
      hosts.push_back({node, *placement.FindNode(*name), others[*name]});
  }
  return hosts;
}

// Slinky names the pod in the node's Comment. The others name the node after the pod.
bool RunsSlurmdOf(const Pod& pod, const SlurmNode& node) {
  return pod.name == node.name || pod.hostname == node.name ||
         (!node.hostname.empty() && pod.name == node.hostname) ||
         text::Mentions(node.comment, {'"' + pod.name + '"'});
}

std::size_t CountClaimedGpus(const Pod& pod, const Config& config, const Placement& placement) {
  std::size_t gpus = 0;
  for (const ResourceClaim* claim : placement.ClaimsReservedFor(pod.uid)) {
    if (!claim->allocation) continue;
    gpus += std::ranges::count_if(claim->allocation->devices, [&](const AllocatedDevice& it) {
      return ValueOf(config.gpus.device_classes, it.id.driver) == kGpuGres;
    });
  }
  return gpus;
}

// What it requests of its Node that Berth's pods would miss: any GPU, or a quarter of the rest.
std::vector<std::string> LargeRequestsOf(const Pod& pod, const Node& node) {
  std::vector<std::string> large;
  for (const auto& [resource, amount] : pod.requests) {
    const Quantity all = AmountOf(node.allocatable, resource);
    const bool is_large = IsGpu(resource) ? amount.milli > 0
                                          : (resource == "cpu" || resource == "memory") &&
                                                amount.milli > all.milli / 4;
    if (is_large)
      large.push_back(
          fmt::format("{} of {} {}", FormatQuantity(amount), FormatQuantity(all), resource));
  }
  return large;
}

Amounts LeastUseful(const SlurmNode& node) {
  Amounts least = {{"cpu", Quantity::Whole(1)}, {"memory", Quantity::Whole(256 << 20)}};
  if (node.gpus == 0) return least;
  for (const std::string_view gpus : kWholeGpuResources)
    least.emplace_back(gpus, Quantity::Whole(1));
  return least;
}

std::optional<std::string> Shortage(const Host& host, std::string_view resource, Quantity least) {
  Quantity needed = least;
  const Pod* largest = nullptr;
  Quantity most;
  for (const Pod* pod : host.pods) {
    const Quantity amount = AmountOf(pod->requests, resource);
    needed += amount;
    if (amount > most) std::tie(largest, most) = std::pair(pod, amount);
  }
  const Quantity allocatable = AmountOf(host.node.allocatable, resource);
  // GPUs that the Node does not offer come by DRA.
  if (IsGpu(resource) && allocatable.milli == 0) return std::nullopt;
  if (largest == nullptr || needed <= allocatable) return std::nullopt;
  return fmt::format("on Node {}, pod {} requests {} of {} {}", host.node.name, largest->FullName(),
                     FormatQuantity(most), FormatQuantity(allocatable), resource);
}

}  // namespace

Finding ExamineSlurmdPods(const Config& config, const Facts& facts, const Placement& placement) {
  std::vector<std::string> greedy;
  std::size_t seen = 0;
  for (const Host& host : HostsIn(facts, placement)) {
    for (const Pod* pod : host.pods) {
      if (!RunsSlurmdOf(*pod, host.slurm_node)) continue;
      ++seen;
      std::vector<std::string> large = LargeRequestsOf(*pod, host.node);
      if (const std::size_t gpus = CountClaimedGpus(*pod, config, placement))
        large.push_back(fmt::format("{} GPUs by a claim", gpus));
      if (large.empty()) continue;
      greedy.push_back(fmt::format("{} takes {} on Node {}", pod->FullName(),
                                   text::Join(large, " and "), host.node.name));
    }
  }
  if (seen == 0) return {Verdict::kOk, "no slurmd pod is in sight"};
  if (greedy.empty()) return {Verdict::kOk, fmt::format("all {} request little", seen)};
  return {
      Verdict::kWarning,
      "the kubelet gives no other pod what a slurmd pod requests, even while Slurm has it "
      "free: " +
          FirstFew(greedy),
      "give slurmd's container requests of cpu: 100m and memory: 256Mi, and keep its limits "
      "(a limit with no request counts as one). Remove its GPU limit or claim, and make it "
      "privileged so that it still sees the GPUs. In Slinky, see nodesets.NAME.slurmd.resources"};
}

Finding ExamineRoom(const Config& config, const Facts& facts, const Placement& placement) {
  const std::vector<Host> hosts = HostsIn(facts, placement);
  std::vector<std::string> cramped;
  std::size_t full = 0;
  for (const Host& host : hosts) {
    for (const Pod* pod : host.pods) {
      // Slurm would grant them all the same, so even one is in the way.
      const std::size_t gpus = CountClaimedGpus(*pod, config, placement);
      if (gpus == 0 || host.slurm_node.gpus == 0) continue;
      cramped.push_back(fmt::format("on Node {}, pod {} claims {} of {} GPUs", host.node.name,
                                    pod->FullName(), gpus, host.slurm_node.gpus));
    }
    for (const auto& [resource, least] : LeastUseful(host.slurm_node)) {
      auto shortage = Shortage(host, resource, least);
      if (!shortage) continue;
      cramped.push_back(std::move(*shortage));
      if (!IsGpu(resource)) ++full;
      break;
    }
  }
  if (cramped.empty()) return {Verdict::kOk, "the other pods in sight leave room on each node"};
  return {full == hosts.size() ? Verdict::kFailure : Verdict::kWarning, FirstFew(cramped),
          "move those pods to Berth or to other Nodes, or give them small requests and no GPU: "
          "Slurm, not the kubelet, divides the node"};
}

}  // namespace berth::doctor
