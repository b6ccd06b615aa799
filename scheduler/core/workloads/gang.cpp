#include "scheduler/core/workloads/gang.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "bridge/model/annotations.h"
#include "bridge/model/hostlist.h"
#include "bridge/model/number.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"
#include "scheduler/core/workloads/settings.h"

namespace berth::core {
namespace {

std::optional<std::uint32_t> NumberIn(const StringMap& map, std::string_view key) {
  return ParseNumber<std::uint32_t>(ValueOf(map, key));
}

bool AsksForGang(const Pod& pod) {
  return text::Trim(ValueOf(pod.annotations, names::kGang)) == "true" ||
         !text::Trim(ValueOf(pod.annotations, names::kSegment)).empty();
}

bool IsOfJob(const Pod& pod) {
  return pod.controller && pod.controller->kind == "Job" &&
         pod.controller->api_version == "batch/v1";
}

// What tells the gangs of one owner apart.
std::string InstanceOf(const Pod& pod, const OwnerName& owner) {
  if (owner.kind == "Job") return pod.controller->uid;
  if (owner.kind != "Workload") return std::string(ValueOf(pod.labels, names::kLwsGroupIndex));
  return fmt::format("{}/{}", pod.scheduling_group->name, pod.scheduling_group->replica);
}

Result<std::uint32_t> SizeIn(const Pod& member, const OwnerName& name, const Owner& owner) {
  Quorum quorum = owner.quorum;
  if (name.kind == "Workload") {
    const auto group = owner.groups.find(member.scheduling_group->name);
    if (group == owner.groups.end()) {
      return Fail(fmt::format("{} has no pod group {}: correct spec.workloadRef.podGroup",
                              Describe(name), text::Quote(member.scheduling_group->name)));
    }
    quorum = group->second;
  }
  if (quorum.unreadable.empty()) return std::max(quorum.size, 1U);
  return Fail(fmt::format(
      "Berth cannot follow {}, which has {}. Remove that, or set {}: \"false\" to have its pods "
      "placed one by one",
      Describe(name), quorum.unreadable, names::kGang));
}

// What a gang's members must agree on. Marks hold a digest of the values, so add to the end, and
// only a setting that is empty unless it is used.
std::vector<NamedSetting> SettingsOf(const JobRequest& request) {
  const auto number = [](std::optional<std::uint32_t> value) {
    return value ? std::to_string(*value) : "";
  };
  std::vector<NamedSetting> settings = TextSettingsOf(request);
  settings.insert(settings.begin(),
                  {{"user-id", number(request.user_id)}, {"group-id", number(request.group_id)}});
  settings.emplace_back("priority", number(request.priority));
  settings.emplace_back("timeout", number(request.time_limit_minutes));
  settings.emplace_back("segment", number(request.segment));
  settings.emplace_back("gres", fmt::format("{}", fmt::join(request.other_gres, ",")));
  return settings;
}

// The first setting in which two requests differ, other than their amounts.
std::string_view Difference(const JobRequest& a, const JobRequest& b) {
  const std::vector<NamedSetting> of_a = SettingsOf(a);
  const std::vector<NamedSetting> of_b = SettingsOf(b);
  const auto first = std::ranges::mismatch(of_a, of_b).in1;
  if (first != of_a.end()) return first->first;
  if (a.sharing != b.sharing) return "exclusive";
  return a.gpu_type != b.gpu_type ? "GPU type" : "";
}

std::string DigestOfSettings(const JobRequest& request) {
  std::string text;
  for (const auto& [name, value] : SettingsOf(request)) {
    if (!value.empty()) text += fmt::format("{}={}\n", name, value);
  }
  return Digest(text, 12);
}

// A leader often has no GPU, and so neither the GPU type nor the sharing that its workers have.
void InheritGpuSettings(JobRequest& request, const JobRequest& other) {
  if (request.gpus > 0 || other.gpus == 0) return;
  request.gpu_type = other.gpu_type;
  if (request.sharing == Sharing::kAnyone) request.sharing = other.sharing;
}

}  // namespace

std::optional<OwnerName> NameOf(const std::string& ns,
                                const std::optional<OwnerReference>& controller) {
  if (!controller || !controller->HandsDownSettings()) return std::nullopt;
  return OwnerName{controller->api_version, controller->kind, ns, controller->name};
}

std::optional<OwnerName> GroupOf(const Pod& pod) {
  if (const auto set = ValueOf(pod.labels, names::kLwsName); !set.empty()) {
    return OwnerName{"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", pod.ns, std::string(set)};
  }
  if (const auto group = ValueOf(pod.labels, names::kPodGroup); !group.empty()) {
    return OwnerName{"scheduling.x-k8s.io/v1alpha1", "PodGroup", pod.ns, std::string(group)};
  }
  const bool opts_out = text::Trim(ValueOf(pod.annotations, names::kGang)) == "false";
  if (const auto& group = pod.scheduling_group;
      group && !opts_out && !(IsOfJob(pod) && AsksForGang(pod))) {
    const std::string api(kSchedulingApi);
    return group->workload.empty() ? OwnerName{api, "PodGroup", pod.ns, group->name}
                                   : OwnerName{api, "Workload", pod.ns, group->workload};
  }
  return IsOfJob(pod) ? NameOf(pod.ns, pod.controller) : std::nullopt;
}

WorkloadKey WorkloadOf(const Config& config, const Pod& pod) {
  const auto owner = GroupOf(pod);
  if (!owner || (owner->kind == "Job" && !config.gang_all_jobs && !AsksForGang(pod))) {
    return {pod.uid.value};
  }
  return {std::string(kGangKeyPrefix) +
          Digest(fmt::format("{} {}", Describe(*owner), InstanceOf(pod, *owner)), 32)};
}

std::string Describe(const OwnerName& owner) {
  return fmt::format("{} {}/{}", owner.kind, owner.ns, owner.name);
}

Result<std::uint32_t> GangSize(const Pod& member, const Result<Owner>& owner) {
  const OwnerName name = GroupOf(member).value();
  if (name.name.empty()) {
    return Fail(fmt::format(
        "spec.schedulingGroup has no podGroupName, so it is a kind of gang that Berth cannot read. "
        "Name a PodGroup, or set {}: \"false\" to have the pods placed one by one",
        names::kGang));
  }
  if (name.kind != "LeaderWorkerSet") {
    if (owner) return SizeIn(member, name, *owner);
    return Fail(fmt::format(
        "Berth cannot read {}, which gives the gang's size: {}. Create it, or let Berth read it",
        Describe(name), owner.error()));
  }
  // Its pods carry their size, so it need not be readable.
  const auto size = NumberIn(member.annotations, names::kLwsSize);
  if (!size || *size == 0) {
    return Fail(fmt::format("pod {} belongs to {}, but its annotation {} is not a whole number",
                            member.name, Describe(name), names::kLwsSize));
  }
  if (*size > 1 && owner && owner->first_pod_starts_alone) {
    return Fail(fmt::format(
        "{} has startupPolicy LeaderReady: its workers appear only after the leader runs, so the "
        "gang can never be whole. Use startupPolicy LeaderCreated",
        Describe(name)));
  }
  return *size;
}

bool HasElasticGang(const Pod& member) {
  const auto group = GroupOf(member);
  return group && (group->kind == "PodGroup" || group->kind == "Workload");
}

std::string ObstacleToCompletion(const Pod& member, const Result<Owner>& controller) {
  const auto has = [&](std::string_view key) { return member.annotations.contains(key); };
  const auto exclusive_placement = [](std::string_view kind, std::string_view key) {
    return fmt::format(
        "Its {} has exclusive placement, under which the workers are made only after the leader is "
        "bound. Remove the annotation {}. To keep a group within one block of nodes, use {}",
        kind, key, names::kSegment);
  };
  if (has(names::kLwsExclusive))
    return exclusive_placement("LeaderWorkerSet", names::kLwsExclusive);
  // With node selectors of its own, a JobSet makes all of its pods at once.
  if (has(names::kJobSetExclusive) && !has(names::kJobSetNodeSelector)) {
    return exclusive_placement("JobSet", names::kJobSetExclusive);
  }
  if (!controller || !controller->first_pod_starts_alone) return "";
  return fmt::format(
      "StatefulSet {} makes each pod only after the one before is Ready. Give it "
      "podManagementPolicy: Parallel",
      member.controller->name);
}

std::optional<std::uint32_t> RankOf(const Pod& pod) {
  const auto worker = NumberIn(pod.labels, names::kLwsWorkerIndex);
  return worker ? worker : NumberIn(pod.annotations, names::kCompletionIndex);
}

std::uint32_t CountRequiredNodes(const JobRequest& request) {
  if (request.required_nodes.empty()) return 0;
  // Policy has refused any list that does not expand.
  const auto nodes = ExpandHostList(request.required_nodes).value();
  return std::set(nodes.begin(), nodes.end()).size();
}

Result<void> Accommodate(JobRequest& shared, const JobRequest& member) {
  JobRequest added = member;
  InheritGpuSettings(added, shared);
  InheritGpuSettings(shared, added);
  if (const auto setting = Difference(shared, added); !setting.empty()) {
    return Fail(fmt::format("its {} differs", setting));
  }
  shared.cpus = std::max(shared.cpus, added.cpus);
  shared.memory_mib = std::max(shared.memory_mib, added.memory_mib);
  // A limit that one member's deadline implies must not cut another short.
  shared.implied_minutes = shared.implied_minutes && added.implied_minutes
                               ? std::max(shared.implied_minutes, added.implied_minutes)
                               : std::nullopt;
  if (added.gpus > 0)
    shared.exact_gpus = added.exact_gpus && (shared.exact_gpus || shared.gpus == 0);
  shared.gpus = std::max(shared.gpus, added.gpus);
  return {};
}

std::string TermsOf(const JobRequest& shared) {
  return fmt::format("{}.{}.{}", DigestOfSettings(shared), static_cast<int>(shared.sharing),
                     Digest(shared.gpu_type, 4));
}

bool AgreesToTerms(const std::string& terms, bool gang_has_gpus, const JobRequest& member) {
  if (member.gpus > 0 || !gang_has_gpus) return terms == TermsOf(member);
  // It inherits the gang's GPU type, and its sharing unless it has its own.
  std::string start = DigestOfSettings(member) + ".";
  if (member.sharing != Sharing::kAnyone)
    start += fmt::format("{}.", static_cast<int>(member.sharing));
  return terms.starts_with(start);
}

}  // namespace berth::core
