#include "scheduler/doctor/gpu_checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <map>

#include "scheduler/placement/placement.h"

namespace berth::doctor {
namespace {

using enum Verdict;

struct GpuNode {
  std::string name;
  bool has_plugin = false;
  std::string doubt;
  std::optional<GpuLayout> by_dra;
};

// Slurm's nodes that have GPUs and a Node.
std::vector<GpuNode> GpuNodesUnder(const Config& config, const Facts& facts) {
  Placement placement(config);
  placement.SetSlurmNodes(*facts.slurm_nodes);
  for (const Node& node : *facts.nodes) placement.SetNode(node);
  for (const PodPtr& pod : *facts.pods) placement.SetPod(pod);
  for (const DeviceClass& it : facts.device_classes) placement.SetDeviceClass(it);
  for (const ResourceSlice& slice : facts.slices) placement.SetResourceSlice(slice);
  std::vector<GpuNode> nodes;
  for (const SlurmNode& node : *facts.slurm_nodes) {
    const auto name = placement.NodeOf(node.name);
    if (!name || node.gpus == 0) continue;
    const Node& host = *placement.FindNode(*name);
    const auto is_offered = [](const auto& it) { return IsGpu(it.first) && it.second.milli > 0; };
    nodes.push_back({node.name, std::ranges::any_of(host.allocatable, is_offered),
                     placement.DoubtOfGpuIndexes(node.name), placement.LayoutOfGpus(node.name)});
  }
  return nodes;
}

}  // namespace

Finding ExamineGpus(const Config& config, const Facts& facts) {
  const GpuAssignment assignment = config.gpus.assignment;
  std::vector<std::string> by_dra;
  std::vector<std::string> by_plugin;
  std::vector<std::string> unusable;
  for (const GpuNode& node : GpuNodesUnder(config, facts)) {
    if (node.has_plugin && assignment != GpuAssignment::kDra) {
      by_plugin.push_back(node.name);
    } else if (!node.by_dra || !config.gpus.UseDra()) {
      unusable.push_back(node.name + " offers none in a way that gpus.assignment allows");
    } else if (!node.by_dra->problem.empty()) {
      unusable.push_back(node.name + " " + node.by_dra->problem);
    } else {
      by_dra.push_back(node.name);
    }
  }
  if (!unusable.empty()) {
    return {
        kWarning, "pods get no GPUs on some nodes: " + FirstFew(unusable),
        "run one of the DRA driver and the device plugin there, on the GPUs that gres.conf has"};
  }
  const auto stands_for_gpus = [](const DeviceClass& it) { return IsGpu(it.extended_resource); };
  if (!by_dra.empty() && std::ranges::none_of(facts.device_classes, stands_for_gpus)) {
    return {kWarning,
            "no DeviceClass has a GPU as its extendedResourceName, so only claims get GPUs by DRA",
            "turn on the feature gate DRAExtendedResource, then apply the driver's classes again"};
  }
  if (by_plugin.empty() && by_dra.empty()) return {kOk, "no node has GPUs"};
  if (by_plugin.empty()) return {kOk, "pods get the GPUs that Slurm grants, by DRA"};
  if (assignment == GpuAssignment::kAuto) {
    return {kOk,
            "a device plugin chooses pods' GPUs, so their jobs hold all that a node with a slurmd "
            "has, on " +
                FirstFew(by_plugin, ", ")};
  }
  return {kOk, "a device plugin chooses pods' GPUs, which a later native job may get too, on " +
                   FirstFew(by_plugin, ", ")};
}

Finding ExamineGpuOrder(const Config& config, const Facts& facts) {
  std::map<std::string, std::vector<std::string>> by_doubt;
  for (const GpuNode& node : GpuNodesUnder(config, facts)) {
    if (node.doubt.empty() || config.gpus.assignment == GpuAssignment::kCount) continue;
    by_doubt[node.doubt].push_back(node.name);
  }
  if (by_doubt.empty()) return {kOk, "no node's GPUs are in doubt about their indexes"};
  std::vector<std::string> nodes;
  std::vector<std::string> fixes;
  for (const auto& [doubt, names] : by_doubt) {
    nodes.push_back(FirstFew(names, ", "));
    fixes.push_back(doubt);
  }
  return {kWarning, "a pod gets all of the GPUs or none on " + FirstFew(nodes), FirstFew(fixes)};
}

}  // namespace berth::doctor
