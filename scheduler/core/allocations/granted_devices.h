#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/allocations/seats.h"

namespace berth::core {

// Which devices and cores a job has on each of its nodes. Only a read of that one job tells.
class GrantedDevices {
 public:
  explicit GrantedDevices(const Nodes& nodes) : nodes_(nodes) {}

  // Returns a node on which they are no longer what they were, if there is one.
  std::optional<std::string> Observe(const Job& job);

  bool AreKnown() const { return by_node_.has_value(); }
  const std::vector<Gres>& On(const std::string& slurm_node) const;
  // The same, less the GPUs that other pods' seats have there.
  std::vector<Gres> LeftFor(const PodUid& uid, const std::string& slurm_node,
                            const Seats& seats) const;
  // Empty where Slurm does not tell the cores.
  std::optional<Pinning> PinningOn(const std::string& slurm_node) const;

 private:
  const Nodes& nodes_;
  std::vector<std::string> job_nodes_;
  std::vector<bool> cores_;  // Of those, as Job has them.
  std::optional<std::map<std::string, std::vector<Gres>>> by_node_;
};

}  // namespace berth::core
