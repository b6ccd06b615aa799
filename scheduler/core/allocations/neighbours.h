#pragma once

#include <map>
#include <set>
#include <string>

#include "scheduler/core/allocations/allocation.h"

namespace berth::core {

// Berth's own hold, for nodes with no slurmd. Slurm runs no Epilog there, and grants what a job had
// the moment that it ends. So before a pod is bound, its job's grant is checked against the other
// jobs whose pods may still be running on the node.
class Neighbours {
 public:
  Neighbours(Context& context, SlurmView& slurm, const Nodes& nodes)
      : context_(context), slurm_(slurm), nodes_(nodes) {}

  // After anything that may have given it a node or a seat.
  void Note(const Allocation& allocation);
  void Forget(const Allocation& allocation);

  // What a pod must wait for before it is bound to the allocation on that node; empty for nothing.
  // `lacks_room`: the kubelet could not take it now, perhaps because of such a pod.
  std::string FindObstacle(const Allocation& allocation, const std::string& slurm_node,
                           bool lacks_room);

 private:
  Context& context_;
  SlurmView& slurm_;
  const Nodes& nodes_;
  // A job that has ended, or shrunk, may no longer name the nodes that its pods are on.
  std::map<AllocationId, std::set<std::string>> nodes_of_;
  std::map<std::string, std::map<AllocationId, const Allocation*>> by_node_;
};

}  // namespace berth::core
