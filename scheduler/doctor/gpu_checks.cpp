#include "scheduler/doctor/gpu_checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/placement/placement.h"

namespace berth::doctor {
namespace {

using enum Verdict;

struct GpuNode {
  std::string name;
  bool has_plugin = false;
  bool is_annotated = false;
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
                     !host.gpu_order.empty(), placement.LayoutOfGpus(node.name)});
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
  if (assignment == GpuAssignment::kVisibleDevices) {
    return {kOk, "pods are shown the GPUs that Slurm grants, by NVIDIA_VISIBLE_DEVICES"};
  }
  return {kOk, "a device plugin chooses pods' GPUs, which a later native job may get too, on " +
                   FirstFew(by_plugin, ", ")};
}

Finding ExamineGpuOrder(const Config& config, const Facts& facts) {
  Config other_way = config;
  other_way.gpus.by_minor_number = !config.gpus.by_minor_number;
  const std::vector<GpuNode> nodes = GpuNodesUnder(config, facts);
  const std::vector<GpuNode> otherwise = GpuNodesUnder(other_way, facts);
  std::vector<std::string> differing;
  std::vector<std::string> with_mig;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::optional<GpuLayout>& layout = nodes[i].by_dra;
    if (!layout || nodes[i].is_annotated || !config.gpus.UseDra()) continue;
    if (layout->has_mig) with_mig.push_back(nodes[i].name);
    if (layout->names == otherwise[i].by_dra->names) continue;
    differing.push_back(
        fmt::format("{} (from index 0: {})", nodes[i].name, fmt::join(layout->names, ", ")));
  }
  std::vector<std::string> details;
  std::vector<std::string> fixes;
  if (!differing.empty()) {
    details.push_back(fmt::format("PCI order and minor order differ, and Berth goes by {}, on {}",
                                  config.gpus.by_minor_number ? "minor" : "pci",
                                  FirstFew(differing)));
    fixes.emplace_back(
        "check gpus.indexOrder: pci if gres.conf has AutoDetect, minor if it has only File=");
  }
  if (!with_mig.empty()) {
    details.push_back("the order of MIG devices of one profile on one GPU is a guess on " +
                      FirstFew(with_mig, ", "));
    fixes.push_back(fmt::format("give those Nodes the annotation {}", names::kGpuOrder));
  }
  if (details.empty()) return {kOk, "no node's GPUs are in doubt about their indexes"};
  return {kWarning, FirstFew(details), FirstFew(fixes)};
}

}  // namespace berth::doctor
