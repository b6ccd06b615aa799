// The objects above a workload's pods, which may give them annotations.

#include <fmt/format.h>

#include "scheduler/core/workloads/gang.h"
#include "scheduler/core/workloads/workload.h"

namespace berth::core {

// Empty while a read is pending, or after one has failed for now.
std::optional<Result<Owner>> Workload::LookAtOwner(const OwnerName& name) {
  const ApiResult<Owner>* owner = commons_.owners.Look(key_, name, reads_since_);
  awaits_read_ = owner == nullptr;
  if (owner == nullptr) return std::nullopt;
  if (*owner) return **owner;
  const ApiError& error = owner->error();
  if (error.kind == ApiError::Kind::kNotFound) return Fail("it is not found");
  if (error.kind == ApiError::Kind::kRefused) return Fail(error.message);
  Postpone({Cause::kKubernetesUnread,
            "Berth could not read the pod's owner, and will try again: " + error.message, "owner"});
  return std::nullopt;
}

std::optional<Workload::Lineage> Workload::LookAtLineage(const Pod& pod) {
  Lineage lineage;
  std::vector<OwnerName> seen;
  // A group that the pod names by a label comes before the controllers.
  for (std::optional<OwnerName> name : {GroupOf(pod), NameOf(pod.ns, pod.controller)}) {
    while (name && !name->name.empty() && seen.size() < kMostOwners &&
           std::ranges::count(seen, *name) == 0) {
      seen.push_back(*name);
      auto owner = LookAtOwner(*name);
      if (!owner) return std::nullopt;
      if (!*owner) {
        lineage.warnings.push_back(fmt::format(
            "Annotations on the pod's {}, if any, are ignored: {}", name->kind, owner->error()));
        break;
      }
      lineage.owners.push_back(
          {name->kind, std::move((*owner)->annotations), (*owner)->active_deadline});
      name = NameOf(pod.ns, (*owner)->controller);
    }
  }
  return lineage;
}

}  // namespace berth::core
