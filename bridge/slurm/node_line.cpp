#include "bridge/slurm/node_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace berth::slurm {

std::string NodeLineOf(const ExternalNode& node) {
  // With no NodeAddr, each allocation would wait for the name to be looked up.
  std::string line = fmt::format(
      "NodeName={0} NodeAddr={1} State=External CPUs={2} Sockets=1 CoresPerSocket={2} "
      "ThreadsPerCore=1 RealMemory={3} Features={4}",
      node.name, node.address, node.cpus, node.memory_mib, fmt::join(node.features, ","));
  if (!node.topology.empty()) line += " Topology=" + node.topology;
  if (node.gpus == 0) return line;
  // Nothing opens these files, but only GPUs that have them get indexes.
  const bool typed = !node.gpu_type.empty();
  return line +
         fmt::format(" Gres=gpu:{0}{1} GresConf=count={1},name=gpu,{2}file=/dev/nvidia[0-{3}]",
                     typed ? node.gpu_type + ":" : "", node.gpus,
                     typed ? "type=" + node.gpu_type + "," : "", node.gpus - 1);
}

}  // namespace berth::slurm
