#pragma once

#include <functional>
#include <optional>
#include <string>

#include "bridge/model/pod.h"

// The objects above a pod, which may give it annotations.
namespace berth {

// The API group of Kubernetes' own PodGroups and Workloads. A pod does not say in which version.
inline constexpr std::string_view kSchedulingApi = "scheduling.k8s.io";

// A Kubernetes object that says more about a pod's workload.
struct OwnerName {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  auto operator<=>(const OwnerName&) const = default;
};

// The LeaderWorkerSet, PodGroup, Workload or Job that the pod belongs to.
std::optional<OwnerName> GroupOf(const Pod& pod);
// Empty too for a controller that hands down no settings.
std::optional<OwnerName> NameOf(const std::string& ns,
                                const std::optional<OwnerReference>& controller);
// Is given an owner, and its uid if that is known. Returns that owner's own controller, if any.
using OwnerVisitor =
    std::function<std::optional<OwnerReference>(const OwnerName& name, const std::string& uid)>;
// Visits each once, nearest first. A group that the pod names by a label precedes the controllers.
void VisitOwners(const Pod& pod, const OwnerVisitor& visit);
std::string Describe(const OwnerName& owner);

// Whether it asks that the pods of its Job be placed together.
bool AsksForGang(const Pod& pod);

}  // namespace berth
