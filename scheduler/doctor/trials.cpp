#include "scheduler/doctor/trials.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"
#include "scheduler/core/slurm_view/placeholder_kind.h"

namespace berth::doctor {
namespace {

// Fills in what a user of the profile would have to give, where the profile does not.
void Suppose(Profile& profile, Setting setting, const std::string& value) {
  for (const auto& [key, given] : profile.default_annotations) {
    if (SettingOf(key) == setting) return;
  }
  profile.default_annotations.emplace(KeyOf(setting), value);
}

Result<JobRequest> PlanUnder(Config config, Profile profile, const SlurmSettings& settings,
                             const std::string& user, const LookUp& look_up) {
  const Allowed& allow = profile.allow;
  const auto uid = text::ParseWhole(user, kMostId);
  const auto named = uid ? std::nullopt : look_up({user});
  const bool allowed = (!uid && !named) || Allows(allow.user_ids, uid ? *uid : named->id);
  Suppose(
      profile, Setting::kUserId,
      allowed || allow.user_ids->empty() ? user : std::to_string(allow.user_ids->front().first));
  if (allow.group_ids && !allow.group_ids->empty()) {
    Suppose(profile, Setting::kGroupId, std::to_string(allow.group_ids->front().first));
  }
  for (const auto& [setting, names] :
       {std::pair(Setting::kAccount, allow.accounts), std::pair(Setting::kQos, allow.qos),
        std::pair(Setting::kPartition, allow.partitions)}) {
    if (names && !names->empty()) Suppose(profile, setting, names->front());
  }
  if (!config.partition_allowlist.empty()) {
    Suppose(profile, Setting::kPartition, config.partition_allowlist.front());
  }

  Pod pod{.ns = config.own_namespace, .name = "doctor", .labels = LabelsOf(profile)};
  UnpinSpec(profile);
  pod.grace_period = Seconds(0);
  pod.requests = {{"cpu", Quantity::Whole(1)}, {"memory", Quantity::Whole(32 << 20)}};
  config.profiles = {{profile.name, profile}};
  // The trial is of Slurm's rules, so the namespace allows whomever the profile leads to.
  const Namespace ns{
      pod.ns,
      pod.labels,
      {{std::string(names::kUsers), fmt::format("*,root,{}", settings.slurm_user_id)}}};
  return PlanPlaceholder(config, pod,
                         {.kill_wait = Seconds(86'400),
                          .partitions = settings.partitions,
                          .ns = &ns,
                          .look_up = look_up})
      .map([](Plan plan) { return std::move(plan.request); });
}

bool HasExternalNodes(const std::string& partitions, const SlurmSettings& settings,
                      const std::vector<SlurmNode>& nodes) {
  const auto names = text::Split(partitions.empty() ? settings.default_partition : partitions);
  return std::ranges::any_of(nodes, [&](const SlurmNode& node) {
    return node.external &&
           std::ranges::find_first_of(node.partitions, names) != node.partitions.end();
  });
}

}  // namespace

void UnpinSpec(Profile& profile) {
  profile.runtime_class = profile.priority_class = profile.affinity = "";
  profile.node_selector.clear();
}

std::vector<Trial> PlanTrials(const Config& config, const SlurmSettings& settings,
                              const std::string& user, const LookUp& look_up) {
  std::vector<Trial> trials;
  for (const SlurmPartition& partition : settings.partitions) {
    const auto& allowlist = config.partition_allowlist;
    if (!allowlist.empty() && !text::Contains(allowlist, partition.name)) continue;
    Profile there{.name = "doctor"};
    Suppose(there, Setting::kPartition, partition.name);
    trials.push_back(
        {"partition " + partition.name, PlanUnder(config, there, settings, user, look_up)});
  }
  for (const auto& [name, profile] : config.profiles) {
    trials.push_back({"profile " + name, PlanUnder(config, profile, settings, user, look_up)});
  }
  return trials;
}

std::vector<Trial> RunTrials(const Config& config, const SlurmSettings& settings,
                             const std::vector<SlurmNode>& nodes, const std::string& user,
                             slurm::Slurm& slurm) {
  const PlaceholderKind kind = config.placeholder.kind.value_or(core::ChooseKind(settings).kind);
  std::vector<Trial> trials =
      PlanTrials(config, settings, user, [&](const PosixName& name) { return slurm.LookUp(name); });
  for (Trial& trial : trials) {
    trial.start = trial.request.and_then([&](JobRequest request) {
      request.external =
          config.nodes.external && HasExternalNodes(request.partition, settings, nodes);
      return slurm
          .Test({request,
                 request.external ? PlaceholderKind::kAllocation : kind,
                 request.comment,
                 1,
                 request.excluded_nodes,
                 {"SPANK_BERTH_KEY=doctor"}})
          .map([](const Job& estimate) { return estimate.start.value_or(Time()); })
          .map_error([](const SlurmError& error) { return error.message; });
    });
  }
  return trials;
}

}  // namespace berth::doctor
