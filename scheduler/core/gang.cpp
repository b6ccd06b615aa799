#include "scheduler/core/gang.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "bridge/model/annotations.h"
#include "scheduler/core/mark.h"

namespace berth::core {
namespace {

constexpr std::string_view kGangPrefix = "gang-";

std::optional<std::uint32_t> NumberIn(const StringMap& map, std::string_view key) {
  const std::string_view text = ValueOf(map, key);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

bool AsksForGang(const Pod& pod) {
  return ValueOf(pod.annotations, names::kGang) == "true" ||
         !ValueOf(pod.annotations, names::kSegment).empty();
}

// The first setting in which two requests differ, other than their amounts.
std::string_view Difference(const JobRequest& a, const JobRequest& b) {
  const std::pair<std::string_view, bool> settings[] = {
      {"user-id", a.user_id == b.user_id},
      {"group-id", a.group_id == b.group_id},
      {"partition", a.partition == b.partition},
      {"account", a.account == b.account},
      {"qos", a.qos == b.qos},
      {"reservation", a.reservation == b.reservation},
      {"wckey", a.wckey == b.wckey},
      {"constraints", a.constraints == b.constraints},
      {"prefer", a.prefer == b.prefer},
      {"licenses", a.licenses == b.licenses},
      {"required-nodes", a.required_nodes == b.required_nodes},
      {"excluded-nodes", a.excluded_nodes == b.excluded_nodes},
      {"priority", a.priority == b.priority},
      {"timeout", a.time_limit_minutes == b.time_limit_minutes},
      {"segment", a.segment == b.segment},
      {"gres", a.other_gres == b.other_gres},
      {"exclusive", a.sharing == b.sharing},
      {"GPU type", a.gpu_type == b.gpu_type},
  };
  for (const auto& [name, same] : settings) {
    if (!same) return name;
  }
  return {};
}

// A leader often has no GPU, and so neither the GPU type nor the sharing that its workers have.
void InheritGpuSettings(JobRequest& request, const JobRequest& other) {
  if (request.gpus > 0 || other.gpus == 0) return;
  request.gpu_type = other.gpu_type;
  if (request.sharing == Sharing::kAnyone) request.sharing = other.sharing;
}

}  // namespace

std::optional<OwnerName> OwnerOf(const Pod& pod) {
  if (const auto set = ValueOf(pod.labels, names::kLwsName); !set.empty()) {
    return OwnerName{OwnerKind::kLeaderWorkerSet, pod.ns, std::string(set)};
  }
  if (const auto group = ValueOf(pod.labels, names::kPodGroup); !group.empty()) {
    return OwnerName{OwnerKind::kPodGroup, pod.ns, std::string(group)};
  }
  if (pod.controller && pod.controller->kind == "Job" &&
      pod.controller->api_version == "batch/v1") {
    return OwnerName{OwnerKind::kJob, pod.ns, pod.controller->name};
  }
  return std::nullopt;
}

WorkloadKey WorkloadOf(const Config& config, const Pod& pod) {
  const auto owner = OwnerOf(pod);
  if (!owner || (owner->kind == OwnerKind::kJob && !config.gang_all_jobs && !AsksForGang(pod))) {
    return {pod.uid.value};
  }
  const std::string_view instance = owner->kind == OwnerKind::kJob
                                        ? std::string_view(pod.controller->uid)
                                        : ValueOf(pod.labels, names::kLwsGroupIndex);
  return {std::string(kGangPrefix) + Digest(fmt::format("{} {}", Describe(*owner), instance), 32)};
}

bool IsGang(const WorkloadKey& key) { return key.value.starts_with(kGangPrefix); }

std::string Describe(const OwnerName& owner) {
  constexpr std::string_view kKinds[] = {"Job", "PodGroup", "LeaderWorkerSet"};
  return fmt::format("{} {}/{}", kKinds[static_cast<int>(owner.kind)], owner.ns, owner.name);
}

Result<std::uint32_t> GangSize(const Pod& member, const Result<Owner>& owner) {
  const OwnerName name = OwnerOf(member).value();
  if (name.kind != OwnerKind::kLeaderWorkerSet) {
    if (owner) return std::max(owner->size, 1U);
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
  if (*size > 1 && owner && owner->leader_starts_first) {
    return Fail(fmt::format(
        "{} has startupPolicy LeaderReady: its workers appear only after the leader runs, so the "
        "gang can never be whole. Use startupPolicy LeaderCreated",
        Describe(name)));
  }
  return *size;
}

std::optional<std::uint32_t> RankOf(const Pod& pod) {
  const auto worker = NumberIn(pod.labels, names::kLwsWorkerIndex);
  return worker ? worker : NumberIn(pod.annotations, names::kCompletionIndex);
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
  shared.gpus = std::max(shared.gpus, added.gpus);
  return {};
}

}  // namespace berth::core
