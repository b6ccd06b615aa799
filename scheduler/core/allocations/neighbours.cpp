#include "scheduler/core/allocations/neighbours.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::core {
namespace {

// A pod that stops is news of Placement's, but a list that clears a doubt is not.
constexpr Duration kBetweenLooks{100};

// What one job's pods may be using on one node.
struct Holding {
  NodeGrant amounts;
  std::set<std::uint32_t> gpu_indexes;
  bool may_have_any_gpu = false;
};

// Slurm's record of a job on several nodes gives only what it asked for on each.
NodeGrant GrantOn(const Allocation& allocation, const SlurmNode& node) {
  const JobRequest* request = allocation.RequestOn(node.name);
  if (request && request->sharing == Sharing::kNobody)
    return {node.cpus, node.memory_mib, node.gpus};
  return allocation.Record().On(node.name).per_node;
}

std::optional<Holding> HoldingOf(const Allocation& allocation, const SlurmNode& node) {
  const NodeGrant grant = GrantOn(allocation, node);
  std::optional<Holding> holding;
  Portion requested;
  std::uint32_t gpus = 0;
  for (const auto& [uid, seat] : allocation.seats.All()) {
    // A seat with no node may be on any of its job's.
    if (!seat.MayRun() || (!seat.slurm_node.empty() && seat.slurm_node != node.name)) continue;
    if (!holding) holding.emplace();
    holding->gpu_indexes.insert(seat.gpu_indexes.begin(), seat.gpu_indexes.end());
    if (!seat.pod || seat.slurm_node.empty()) {
      holding->may_have_any_gpu = holding->may_have_any_gpu || grant.gpus > 0;
    } else {
      requested = requested + Portion::RequestedBy(*seat.pod);
      gpus += NeedsOf(*seat.pod).gpus;
    }
  }
  // Slurm may have forgotten the job, or cut it down.
  if (holding) {
    holding->amounts = {std::max(grant.cpus, requested.Cpus()),
                        std::max(grant.memory_mib, requested.Mebibytes()),
                        std::max(grant.gpus, gpus)};
  }
  return holding;
}

bool SharesGpus(const Holding& holding, const std::vector<Gres>& granted) {
  return std::ranges::any_of(granted, [&](const Gres& gres) {
    return gres.name == kGpuGres && std::ranges::any_of(gres.indexes, [&](std::uint32_t index) {
             return holding.may_have_any_gpu || holding.gpu_indexes.contains(index);
           });
  });
}

// Slurm may grant the very cores that a pod which is still stopping is pinned to.
bool SharesCores(const Allocation& other, const std::string& slurm_node, const Pinning& granted) {
  return std::ranges::any_of(other.seats.All(), [&](const auto& entry) {
    const Seat& seat = entry.second;
    if (!seat.MayRun() || (!seat.slurm_node.empty() && seat.slurm_node != slurm_node)) return false;
    const auto mark = seat.pod ? ReadPodMark(*seat.pod) : std::nullopt;
    const auto pinning = mark ? mark->pinning : other.devices.PinningOn(slurm_node);
    if (!pinning) return !mark;
    return std::ranges::find_first_of(pinning->cores, granted.cores) != pinning->cores.end();
  });
}

}  // namespace

void Neighbours::Note(const Allocation& allocation) {
  if (!context_.config.nodes.external) return;
  const auto add = [&](const std::string& node) {
    if (node.empty() || !nodes_of_[allocation.Id()].insert(node).second) return;
    by_node_[node][allocation.Id()] = &allocation;
  };
  for (const std::string& node : allocation.Record().nodes) add(node);
  for (const auto& [uid, seat] : allocation.seats.All()) add(seat.slurm_node);
}

void Neighbours::Forget(const Allocation& allocation) {
  const auto nodes = nodes_of_.extract(allocation.Id());
  if (!nodes) return;
  for (const std::string& node : nodes.mapped()) {
    by_node_.at(node).erase(allocation.Id());
    if (by_node_.at(node).empty()) by_node_.erase(node);
  }
}

std::string Neighbours::FindObstacle(const Allocation& allocation, const std::string& slurm_node,
                                     bool lacks_room) {
  const SlurmNode* node = nodes_.Find(slurm_node);
  const auto others = by_node_.find(slurm_node);
  if (node == nullptr || !node->external || others == by_node_.end()) return "";

  NodeGrant sum = GrantOn(allocation, *node);
  const bool is_pinned =
      context_.placement.AgentOn(context_.placement.NodeOf(slurm_node).value_or("")) !=
      Placement::Agent::kAbsent;
  const auto pinning = is_pinned ? allocation.devices.PinningOn(slurm_node) : std::nullopt;
  bool overlaps = lacks_room;
  bool has_neighbours = false;
  Ticket newest_grant = allocation.GrantedAt();
  const Allocation* ended = nullptr;
  for (const auto& [id, other] : others->second) {
    const auto holding = other == &allocation ? std::nullopt : HoldingOf(*other, *node);
    if (!holding) continue;
    has_neighbours = true;
    newest_grant = std::max(newest_grant, other->GrantedAt());
    sum = {sum.cpus + holding->amounts.cpus, sum.memory_mib + holding->amounts.memory_mib,
           sum.gpus + holding->amounts.gpus};
    overlaps = overlaps || SharesGpus(*holding, allocation.devices.On(slurm_node)) ||
               (pinning && SharesCores(*other, slurm_node, *pinning));
    const bool has_its_grant = other->Is(AllocationState::kReady) && other->IsListed();
    if (!has_its_grant) ended = other;
  }
  overlaps = overlaps ||
             !Covers({node->cpus, node->counts_memory ? node->memory_mib : 0, node->gpus}, sum);
  if (!overlaps || !has_neighbours) return "";

  // Berth may hear of a grant before it hears of the end that made room for it. If a later list
  // shows that all these jobs still run, then Slurm means them to share.
  const bool is_outdated = slurm_.ListTicket() < newest_grant;
  if (ended == nullptr && !is_outdated) return "";
  if (is_outdated) slurm_.ListJobsWithin(Duration(0));
  context_.agenda.TouchAt(allocation.Key(),
                          context_.Now() + (is_outdated ? kBetweenLooks : Seconds(1)));
  if (ended == nullptr) return "checking that no earlier pod is still there";
  return fmt::format("waiting for the pods of Slurm job {} to stop", ended->JobNumber().value);
}

}  // namespace berth::core
