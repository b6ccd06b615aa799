#pragma once

#include <optional>
#include <string>

#include "scheduler/core/nodes/nodes.h"

namespace berth::core {

// Why Slurm would not start a job on that node now.
struct Closure {
  enum class Kind { kOutOfService, kReserved, kLeftPartition, kPartitionDown };
  Kind kind = Kind::kOutOfService;
  std::string name;  // Of the reservation or the partition.
};

// A pod that takes a seat on a running job passes none of Slurm's checks, so Berth makes those that
// it can. The pod would have the terms of `job`, and run until `until` if that is given.
std::optional<Closure> FindClosure(const SlurmView& slurm, const Nodes& nodes, const Job& job,
                                   const std::string& slurm_node, Time now,
                                   std::optional<Time> until);

}  // namespace berth::core
