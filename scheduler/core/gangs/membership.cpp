#include "scheduler/core/gangs/membership.h"

#include <fmt/format.h>

#include <algorithm>

#include "bridge/model/annotations.h"
#include "bridge/model/number.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/mark.h"

namespace berth::core {
namespace {

std::optional<std::uint32_t> NumberIn(const StringMap& map, std::string_view key) {
  return ParseNumber<std::uint32_t>(ValueOf(map, key));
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

}  // namespace

std::optional<WorkloadKey> GangOf(const Config& config, const Pod& pod) {
  const auto owner = GroupOf(pod);
  if (!owner || (owner->kind == "Job" && !config.gang_all_jobs && !AsksForGang(pod))) {
    return std::nullopt;
  }
  return WorkloadKey{std::string(kGangKeyPrefix) +
                     Digest(fmt::format("{} {}", Describe(*owner), InstanceOf(pod, *owner)), 32)};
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

bool HasFixedGang(const Pod& member) { return !ValueOf(member.labels, names::kLwsName).empty(); }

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

}  // namespace berth::core
