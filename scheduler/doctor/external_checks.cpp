#include "scheduler/doctor/external_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bridge/policy/text.h"
#include "scheduler/core/nodes/registrar.h"

namespace berth::doctor {
namespace {

using enum Verdict;

std::vector<std::string> MixedPartitions(const std::vector<SlurmNode>& nodes) {
  std::map<std::string, std::pair<bool, bool>> kinds;
  for (const SlurmNode& node : nodes) {
    for (const std::string& partition : node.partitions) {
      (node.external ? kinds[partition].first : kinds[partition].second) = true;
    }
  }
  std::vector<std::string> mixed;
  for (const auto& [partition, has] : kinds) {
    if (has.first && has.second) mixed.push_back(partition);
  }
  return mixed;
}

// Empty if Slurm has it as it should.
std::string FindFault(const Applicant& applicant, const Node& node, const SlurmNode* registered) {
  if (!applicant.problem.empty()) return applicant.problem;
  if (registered == nullptr) {
    if (!node.ready || node.cordoned) return "";
    return applicant.lacks_its_gpus
               ? "it is not registered, and Berth waits for it to offer its GPUs"
               : "it is not registered: see the scheduler's log";
  }
  if (!registered->external) return "a Slurm node of that name has a slurmd: give it another name";
  for (const std::string& partition : applicant.wanted.features) {
    if (text::Contains(registered->partitions, partition)) continue;
    return fmt::format(
        "it is not in partition {0}: add NodeSet={0} Feature={0} to slurm.conf, and "
        "that set to the partition's Nodes",
        partition);
  }
  return "";
}

}  // namespace

bool HasOnlyExternalNodes(const Config& config, const Facts& facts) {
  return config.nodes.external && facts.settings->has_external_nodes && facts.slurm_nodes &&
         std::ranges::all_of(*facts.slurm_nodes, &SlurmNode::external);
}

Finding ExamineExternalNodes(const Config& config, const Facts& facts, const Placement& placement) {
  const SlurmSettings& settings = *facts.settings;
  const std::vector<SlurmNode>& nodes = *facts.slurm_nodes;
  const std::vector<Applicant> applicants = placement.ListApplicants(settings.partitions);
  if (!config.nodes.external) {
    if (applicants.empty()) return {kOk, "no Node asks to be a Slurm node with no slurmd"};
    return {kWarning,
            fmt::format("{} Nodes have the label {}, which Berth ignores", applicants.size(),
                        names::kExternalNode),
            "set nodes.external.enabled to use them"};
  }
  if (!settings.has_external_nodes) {
    return {kFailure,
            fmt::format("Slurm {} with a Berth built for {} is too old for nodes with no slurmd",
                        settings.version, facts.built_for),
            std::string(core::kSlurmTooOldFix)};
  }

  std::vector<std::string> faults;
  std::size_t missing = 0;
  for (const Applicant& applicant : applicants) {
    const auto found = std::ranges::find(nodes, applicant.wanted.name, &SlurmNode::name);
    const SlurmNode* registered = found == nodes.end() ? nullptr : &*found;
    missing += registered == nullptr && applicant.problem.empty() ? 1 : 0;
    const std::string fault = FindFault(applicant, *placement.FindNode(applicant.node), registered);
    if (!fault.empty()) faults.push_back(fmt::format("Node {}: {}", applicant.node, fault));
  }
  if (missing > 0 && nodes.size() + missing > settings.max_node_count) {
    return {kFailure,
            fmt::format("Slurm has {} nodes, and no room for {} more under its MaxNodeCount",
                        nodes.size(), missing),
            std::string(core::kNoRoomForNodeFix)};
  }
  if (!faults.empty()) return {kWarning, FirstFew(faults), "mend each as it says"};
  if (const auto mixed = MixedPartitions(nodes); !mixed.empty()) {
    return {kWarning,
            fmt::format(
                "{} mix(es) nodes with and without a slurmd. A job has only one kind, so a gang "
                "cannot span both, and a queued pod waits for one kind alone",
                FirstFew(mixed, ", ")),
            "give each kind partitions of its own"};
  }
  return {kOk, fmt::format("{} of {} labelled Nodes are registered", applicants.size() - missing,
                           applicants.size())};
}

}  // namespace berth::doctor
