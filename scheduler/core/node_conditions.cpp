#include <fmt/format.h>

#include "scheduler/core/steps.h"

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

void PublishNodeConditions(State& s) {
  if (!s.config.nodes.publish_condition || s.config.observe) return;
  // Several Slurm nodes may share a Node; trouble on any of them shows.
  std::map<std::string, SetNodeCondition> conditions;
  for (const auto& [name, state] : s.nodes) {
    const auto node = s.placement.NodeOf(name);
    if (!node) continue;
    const SetNodeCondition available{*node, true, "Available",
                                     fmt::format("Slurm node {} takes jobs", name)};
    SetNodeCondition& condition = conditions.try_emplace(*node, available).first->second;
    if (const std::string_view trouble = TroubleOf(state.node); !trouble.empty()) {
      condition = {*node, false, std::string(trouble),
                   fmt::format("Slurm node {} takes no jobs: {}", name, state.node.reason)};
    }
  }
  std::erase_if(s.node_conditions, [&](auto& entry) { return !conditions.contains(entry.first); });
  for (auto& [node, condition] : conditions) {
    auto& [text, written_at] = s.node_conditions[node];
    condition.changed = text != condition.reason + condition.message;
    if (!condition.changed && s.now < written_at + kRewriteAfter) continue;
    text = condition.reason + condition.message;
    written_at = s.now;
    s.actions.emplace_back(std::move(condition));
  }
}

}  // namespace berth::core
