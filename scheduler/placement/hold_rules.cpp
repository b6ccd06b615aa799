#include "scheduler/placement/hold_rules.h"

#include <algorithm>

#include "bridge/policy/text.h"

namespace berth::placement {

HoldRules::HoldRules(const SlurmSettings& settings, bool lacks_guard)
    : lacks_guard_(lacks_guard), suspendable_qos_(settings.suspendable_qos) {
  const auto suspends = [](const SlurmPartition& it) {
    return it.suspension != Suspension::kNever;
  };
  if (std::ranges::none_of(settings.partitions, suspends)) return;
  for (const SlurmPartition& partition : settings.partitions) {
    partitions_[partition.name] = partition;
  }
}

std::optional<Objection> HoldRules::Judge(const SlurmNode& node,
                                          const std::vector<std::string>& partitions,
                                          const std::string& qos) const {
  if (lacks_guard_ && !node.external) {
    return {
        {"node(s) had no guard to hold them until a pod has stopped (an administrator must add "
         "berth-epilog to Epilog in slurm.conf, or set placeholder.kind: batch)"}};
  }
  if (const auto objection = JudgeQos(qos); objection || partitions_.empty()) return objection;
  const bool is_in_any =
      std::ranges::find_first_of(node.partitions, partitions) != node.partitions.end();
  std::optional<Objection> objection;
  for (const std::string& name : node.partitions) {
    if (is_in_any && !text::Contains(partitions, name)) continue;
    objection = JudgePartition(node, name);
    if (!objection) break;
  }
  return objection;
}

std::optional<Objection> HoldRules::JudgeQos(const std::string& qos) const {
  const auto is_it = [&](const std::string& name) { return text::Lower(name) == text::Lower(qos); };
  const auto found = std::ranges::find_if(suspendable_qos_, is_it);
  if (found == suspendable_qos_.end()) return std::nullopt;
  return {
      {"node(s) could have the job suspended under QOS {}, which a pod cannot be (name a QOS whose "
       "PreemptMode is not SUSPEND)",
       *found}};
}

std::optional<Objection> HoldRules::JudgePartition(const SlurmNode& node,
                                                   const std::string& name) const {
  const auto found = partitions_.find(name);
  if (found == partitions_.end() || found->second.suspension == Suspension::kNever) return {};
  const SlurmPartition& own = found->second;
  if (own.suspension == Suspension::kTimeSliced) {
    return {
        {"node(s) could have the job suspended for others' time slices in partition {}, which a "
         "pod cannot be (name a partition without OverSubscribe=FORCE, or with FORCE:1)",
         own.name}};
  }
  for (const std::string& other : node.partitions) {
    const auto rival = partitions_.find(other);
    if (rival == partitions_.end() || rival->second.tier <= own.tier) continue;
    return {
        {"node(s) could have the job suspended in partition {} for one in {}, which a pod cannot "
         "be (name a partition whose PreemptMode is not SUSPEND)",
         own.name, rival->first}};
  }
  return std::nullopt;
}

}  // namespace berth::placement
