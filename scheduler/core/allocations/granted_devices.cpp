#include "scheduler/core/allocations/granted_devices.h"

#include <algorithm>

namespace berth::core {

// Berth may learn of a new node only after the job that has it, so this is worked out late.
std::optional<Pinning> GrantedDevices::PinningOn(const std::string& slurm_node) const {
  Pinning pinning;
  std::size_t first = 0;
  for (const std::string& name : job_nodes_) {
    const SlurmNode* node = nodes_.Find(name);
    if (node == nullptr || first + node->cores > cores_.size()) return std::nullopt;
    for (std::uint32_t core = 0; name == slurm_node && core < node->cores; ++core) {
      if (cores_[first + core]) pinning.cores.push_back(core);
    }
    // Berth registers each thread of a node with no slurmd as a core.
    if (name == slurm_node && !node->external) pinning.threads = node->threads_per_core;
    first += node->cores;
  }
  // With cores left over, a node has changed its shape, and none can be told from another.
  if (first != cores_.size() || pinning.cores.empty()) return std::nullopt;
  return pinning;
}

std::optional<std::string> GrantedDevices::Observe(const Job& job) {
  job_nodes_ = job.nodes;
  cores_ = job.cores;
  if (!by_node_) by_node_.emplace();
  std::optional<std::string> changed;
  for (std::size_t place = 0; place < job.gres.size(); ++place) {
    std::vector<Gres>& known = (*by_node_)[job.nodes[place]];
    if (!known.empty() && known != job.gres[place]) changed = job.nodes[place];
    known = job.gres[place];
  }
  return changed;
}

const std::vector<Gres>& GrantedDevices::On(const std::string& slurm_node) const {
  static const auto* const none = new std::vector<Gres>();
  return by_node_ && by_node_->contains(slurm_node) ? by_node_->at(slurm_node) : *none;
}

std::vector<Gres> GrantedDevices::LeftFor(const PodUid& uid, const std::string& slurm_node,
                                          const Seats& seats) const {
  std::vector<Gres> left = On(slurm_node);
  for (Gres& gres : left) {
    for (const auto& [holder, seat] : seats.All()) {
      if (gres.name != kGpuGres || holder == uid || seat.slurm_node != slurm_node) continue;
      for (const std::uint32_t index : seat.gpu_indexes)
        gres.count -= std::erase(gres.indexes, index);
    }
  }
  std::erase_if(left, [](const Gres& gres) { return gres.count == 0; });
  return left;
}

}  // namespace berth::core
