#include "bridge/policy/owners.h"

#include <fmt/format.h>

#include <set>

#include "bridge/model/annotations.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

bool IsOfJob(const Pod& pod) {
  return pod.controller && pod.controller->kind == "Job" &&
         pod.controller->api_version == "batch/v1";
}

}  // namespace

bool AsksForGang(const Pod& pod) {
  return text::Trim(ValueOf(pod.annotations, names::kGang)) == "true" ||
         !text::Trim(ValueOf(pod.annotations, names::kSegment)).empty();
}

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

void VisitOwners(const Pod& pod, const OwnerVisitor& visit) {
  std::optional<OwnerReference> group;
  if (const auto name = GroupOf(pod); name && name != NameOf(pod.ns, pod.controller))
    group = {name->api_version, name->kind, name->name};
  std::set<OwnerName> seen;
  for (std::optional<OwnerReference> next : {group, pod.controller}) {
    while (const auto name = NameOf(pod.ns, next)) {
      if (name->name.empty() || seen.size() == kMostOwners || !seen.insert(*name).second) break;
      next = visit(*name, next->uid);
    }
  }
}

std::string Describe(const OwnerName& owner) {
  return fmt::format("{} {}/{}", owner.kind, owner.ns, owner.name);
}

}  // namespace berth
