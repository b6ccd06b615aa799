#include "scheduler/core/nodes/node_conditions.h"

#include <fmt/format.h>

namespace berth::core {
namespace {

// A write can be lost, and a Node can be made anew without the condition.
constexpr Seconds kRewriteAfter{300};

std::string_view TroubleOf(const SlurmNode& node) {
  if (node.invalid) return "Invalid";
  if (node.down) return "Down";
  return node.drained ? "Drained" : "";
}

}  // namespace

void NodeConditions::Publish(const std::vector<SlurmNode>& slurm_nodes) {
  if (!context_.config.nodes.publish_condition) return;
  // Several Slurm nodes may share a Node; trouble on any of them shows.
  std::map<std::string, SetNodeCondition> conditions;
  for (const SlurmNode& slurm_node : slurm_nodes) {
    const std::string& name = slurm_node.name;
    const auto node = context_.placement.NodeOf(name);
    if (!node) continue;
    const SetNodeCondition available{*node, true, "Available",
                                     fmt::format("Slurm node {} takes jobs", name)};
    SetNodeCondition& condition = conditions.try_emplace(*node, available).first->second;
    if (const std::string_view trouble = TroubleOf(slurm_node); !trouble.empty()) {
      condition = {*node, false, std::string(trouble),
                   fmt::format("Slurm node {} takes no jobs: {}", name, slurm_node.reason)};
    } else if (const auto* notice = maintenance_.On(name)) {
      condition = {*node, false, "Maintenance",
                   fmt::format("Slurm node {} takes no jobs: it is in reservation {}", name,
                               notice->reservation)};
    }
  }
  std::erase_if(written_, [&](auto& entry) { return !conditions.contains(entry.first); });
  for (auto& [node, condition] : conditions) {
    Written& written = written_[node];
    condition.changed = written.text != condition.reason + condition.message;
    if (!condition.changed && context_.Now() < written.at + kRewriteAfter) continue;
    written = {condition.reason + condition.message, context_.Now()};
    context_.Ask(std::move(condition));
  }
}

}  // namespace berth::core
