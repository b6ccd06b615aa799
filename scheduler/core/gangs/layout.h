#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "scheduler/core/allocations/allocation.h"

// How many nodes a gang asks for, and which of its members share one. Slurm gives a job the same
// amounts on each of its nodes, so each must be large enough for the fullest.
namespace berth::core {

struct NodeLimits {
  std::uint32_t least = 1;
  std::optional<std::uint32_t> most;
  std::uint32_t segment = 0;  // The number of nodes must be a multiple of it.
  bool whole_nodes = false;
};

struct Layout {
  std::uint32_t nodes = 0;
  NodeGrant per_node;
  std::vector<Part> parts;  // For each member.
};

// What its `per_node` must be.
NodeGrant FullestNodeOf(const Layout& layout);

// Whether the members at these two places may be on one node.
using MayShare = std::function<bool(std::size_t, std::size_t)>;

// The ways to lay the members out, the one that reserves the least first. Empty if the limits leave
// none. The `place` of a member is not read.
std::vector<Layout> LayoutsOf(const std::vector<Part>& members, const NodeLimits& limits,
                              const MayShare& may_share);

}  // namespace berth::core
