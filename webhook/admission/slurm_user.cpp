// Gives a new pod's containers their Slurm user's ids, and Slurm's variables.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/access.h"
#include "bridge/policy/text.h"
#include "webhook/admission/rules.h"

namespace berth::admission {
namespace {

using nlohmann::json;

constexpr std::pair<std::string_view, std::string_view> kSlurmVariables[] = {
    {"SLURM_JOB_ID", names::kJobId},
    {"SLURM_JOB_UID", names::kJobUid},
    {"SLURM_JOB_USER", names::kJobUser},
    {"SLURM_JOB_ACCOUNT", names::kJobAccount},
    {"SLURM_JOB_PARTITION", names::kJobPartition}};

void ForEachContainer(json& spec, const std::function<void(json&)>& visit) {
  for (const char* kind : {"initContainers", "containers"}) {
    if (spec.contains(kind)) std::ranges::for_each(spec[kind], visit);
  }
}

// The scheduler has the last word, on the user and on the group.
Result<PosixIds> FindIds(const Pod& pod, const Profile& profile, const ReviewFacts& context) {
  Surroundings around = SurroundingsOf(context);
  if (context.read_owners && HasOwner(pod)) around.owners = context.read_owners(pod);
  Findings unheeded;
  Settings settings = ResolveSettings(context.config, profile, pod, around, unheeded);
  const auto access = Access::Of(context.config, context.ns);
  if (!access) return Fail(access.error());
  settings.insert(access->Defaults().begin(), access->Defaults().end());
  if (!settings.contains(Setting::kUserId)) return Fail(access->ExplainMissingUser());

  around.look_up = context.look_up;
  const std::string& user = settings[Setting::kUserId];
  const std::string& group = settings[Setting::kGroupId];
  const auto uid = IdOfName({user}, around);
  const auto gid = group.empty() ? std::nullopt : IdOfName({group, /*is_group=*/true}, around);
  if (!uid || (!gid && !group.empty())) {
    return Fail(fmt::format(
        "Berth's webhook does not know {}: correct the name, use the number, or give Berth the "
        "site's users with the chart's value slurm.users",
        text::Quote(uid ? group : user)));
  }
  PosixIds ids = context.look_up({user}).value_or(PosixIds{*uid, *uid});
  ids.group_id = gid.value_or(ids.group_id);
  return ids;
}

}  // namespace

void RunAsSlurmUser(json& object, const Profile& profile, const ReviewFacts& context,
                    Findings& findings) {
  const auto ids = FindIds(kube::DecodePod(object), profile, context);
  if (!ids) {
    return findings.problems.push_back(
        fmt::format("profile {} runs a pod as its Slurm user, but {}", profile.name, ids.error()));
  }
  json& of_pod = object["spec"]["securityContext"];
  const auto pin = [&](json& parent, const char* key, const json& value) {
    Pin(parent, key, value, "securityContext.", profile, findings);
  };
  pin(of_pod, "runAsUser", ids->id);
  pin(of_pod, "runAsGroup", ids->group_id);
  if (!ids->other_groups.empty() || of_pod.contains("supplementalGroups"))
    pin(of_pod, "supplementalGroups", ids->other_groups);
  if (!profile.trusts_image_groups) pin(of_pod, "supplementalGroupsPolicy", "Strict");
  if (of_pod.contains("fsGroup") &&
      std::ranges::count(ids->other_groups, kube::NumberOf(of_pod["fsGroup"])) == 0)
    pin(of_pod, "fsGroup", ids->group_id);
  ForEachContainer(object["spec"], [&](json& container) {
    json& own = container["securityContext"];
    // An image can bring a program that is setuid root.
    pin(own, "allowPrivilegeEscalation", false);
    for (const char* id : {"runAsUser", "runAsGroup"}) {
      if (own.contains(id)) pin(own, id, of_pod[id]);
    }
  });
}

// They come first, so that the container's own can refer to them.
void AddSlurmVariables(json& object) {
  ForEachContainer(object["spec"], [](json& container) {
    const json& own = kube::ItemsOf(kube::Field(container, "env"));
    json all = json::array();
    for (const auto& [name, annotation] : kSlurmVariables) {
      if (std::ranges::count(
              own, name, [](const json& it) { return kube::TextOf(kube::Field(it, "name")); }) > 0)
        continue;
      json& added = all.emplace_back(json{{"name", name}});
      added["valueFrom"]["fieldRef"]["fieldPath"] =
          fmt::format("metadata.annotations['{}']", annotation);
    }
    all.insert(all.end(), own.begin(), own.end());
    container["env"] = std::move(all);
  });
}

}  // namespace berth::admission
