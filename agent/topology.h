#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "bridge/model/result.h"
#include "bridge/protocol/mark.h"

namespace berth::agent {

// Linux's numbers for the threads of each core, with the cores in Slurm's order.
using Topology = std::vector<std::vector<std::uint32_t>>;

// Of the whole machine, whatever this process may use of it.
[[nodiscard]] Result<Topology> ReadTopology();

// The CPUs to which slurmd would bind a job that has those cores.
std::set<std::uint32_t> CpusOf(const Pinning& pinning, const Topology& topology);

}  // namespace berth::agent
