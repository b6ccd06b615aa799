#include "agent/topology.h"

#include <hwloc.h>

#include <algorithm>
#include <memory>

namespace berth::agent {
namespace {

// The same objects as slurmd leaves out, since any that is kept can change the cores' order.
constexpr hwloc_obj_type_t kIgnored[] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L4CACHE,
                                         HWLOC_OBJ_L5CACHE, HWLOC_OBJ_MISC};

}  // namespace

Result<Topology> ReadTopology() {
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0) return Fail("hwloc cannot start");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owned(machine,
                                                                          hwloc_topology_destroy);
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  for (const hwloc_obj_type_t type : kIgnored)
    hwloc_topology_set_type_filter(machine, type, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(machine) != 0) return Fail("hwloc cannot read this machine's topology");

  Topology cores;
  const hwloc_obj* last_core = nullptr;
  for (hwloc_obj_t thread = nullptr;
       (thread = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, thread)) != nullptr;) {
    const hwloc_obj* core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, thread);
    if (core == nullptr || core != std::exchange(last_core, core)) cores.emplace_back();
    cores.back().push_back(thread->os_index);
  }
  if (cores.empty()) return Fail("hwloc finds no CPU");
  return cores;
}

// Where a node declares more than its machine has, slurmd too starts again at the first.
std::set<std::uint32_t> CpusOf(const Pinning& pinning, const Topology& topology) {
  std::set<std::uint32_t> cpus;
  if (pinning.threads == 0) {
    std::vector<std::uint32_t> all;
    for (const auto& threads : topology) all.insert(all.end(), threads.begin(), threads.end());
    for (const std::uint32_t core : pinning.cores) cpus.insert(all[core % all.size()]);
    return cpus;
  }
  for (const std::uint32_t core : pinning.cores) {
    const auto& threads = topology[core % topology.size()];
    cpus.insert(threads.begin(),
                threads.begin() + std::min<std::ptrdiff_t>(std::ssize(threads), pinning.threads));
  }
  return cpus;
}

}  // namespace berth::agent
