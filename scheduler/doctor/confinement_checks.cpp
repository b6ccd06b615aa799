#include "scheduler/doctor/confinement_checks.h"

#include <map>

#include "bridge/policy/text.h"

namespace berth::doctor {

Finding ExamineConfinement(const Config& config, const Facts& facts, const Placement& placement) {
  using enum Placement::Agent;
  if (config.observe) return {Verdict::kOk, "observe mode binds no pod"};
  if (!config.confines) {
    return {Verdict::kWarning, "it is off, so a pod can use all of its node's CPUs and memory",
            "set confinement.enabled to true"};
  }
  std::map<Placement::Agent, std::vector<std::string>> by_agent;
  for (const SlurmNode& slurm_node : *facts.slurm_nodes) {
    if (const auto node = placement.NodeOf(slurm_node.name))
      by_agent[placement.AgentOn(*node)].push_back(*node);
  }
  std::vector<std::string> clauses;
  for (const auto& [agent, words] :
       {std::pair(kAtWork, "pods are pinned to their jobs' cores on "),
        std::pair(kAbsent, "with no agent, pods have only limits on "),
        std::pair(kWithoutNri, "the agent found no NRI, so pods have only limits on "),
        std::pair(kUnready, "the agent is not Ready, so pods have only limits on ")}) {
    if (by_agent.contains(agent)) clauses.push_back(words + FirstFew(by_agent.at(agent), ", "));
  }
  const std::string found =
      clauses.empty() ? "no Slurm node has a Node" : text::Join(clauses, "; ");
  if (by_agent.contains(kUnready)) return {Verdict::kWarning, found, "read the agent's log there"};
  if (!by_agent.contains(kWithoutNri)) return {Verdict::kOk, found};
  return {Verdict::kWarning, found,
          "enable NRI in the container runtime there, and then delete the agent's pod; to do "
          "without, set the chart's agent.enabled to false"};
}

}  // namespace berth::doctor
