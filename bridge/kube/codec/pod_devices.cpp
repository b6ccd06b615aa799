// What a pod asks of device plugins and DRA drivers.

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"
#include "bridge/model/gpus.h"

namespace berth::kube {
namespace {

using nlohmann::json;

bool IsExtended(std::string_view resource) {
  return resource.starts_with(kDeviceClassPrefix) ||
         (resource.find('/') != resource.npos && resource.find("kubernetes.io/") == resource.npos);
}

bool SeesOnlySlurmsGpus(const json& container, bool has_gpus) {
  const json* last = nullptr;
  for (const json& variable : ItemsOf(Field(container, "env"))) {
    if (TextOf(Field(variable, "name")) == kVisibleDevices) last = &variable;
  }
  if (last == nullptr) return !has_gpus;
  if (!has_gpus) return TextOf(Field(*last, "value")) == kNoVisibleDevices;
  return TextOf(Field(*last, "valueFrom", "fieldRef", "fieldPath")) == kGpuIndexesField;
}

void DecodeContainer(const json& container, ExtendedRequest::Role role, bool any_extended,
                     Pod& pod) {
  const std::string name = TextOf(Field(container, "name"));
  for (const auto& [resource, amount] : any_extended ? DeclaredRequests(container) : Resources()) {
    if (!IsExtended(resource) || amount.milli <= 0) continue;
    pod.extended_requests.push_back({name, resource, amount.RoundedUp(), role});
  }
  if (!SeesOnlySlurmsGpus(container, any_extended && AsksForNvidiaGpus(container))) {
    pod.unconfined_container = name;
  }
}

void DecodeClaims(const json& spec, const json& status, Pod& pod) {
  for (const json& entry : ItemsOf(Field(spec, "resourceClaims"))) {
    PodClaim claim{TextOf(Field(entry, "name")), TextOf(Field(entry, "resourceClaimName")),
                   TextOf(Field(entry, "resourceClaimTemplateName"))};
    bool needed = true;
    for (const json& made : ItemsOf(Field(status, "resourceClaimStatuses"))) {
      if (claim.claim_template.empty() || TextOf(Field(made, "name")) != claim.name) continue;
      claim.claim = TextOf(Field(made, "resourceClaimName"));
      needed = !claim.claim.empty();
    }
    if (needed) pod.resource_claims.push_back(std::move(claim));
  }
  pod.extended_claim = TextOf(Field(status, "extendedResourceClaimStatus", "resourceClaimName"));
}

}  // namespace

bool AsksForNvidiaGpus(const json& container) {
  return AmountOf(DeclaredRequests(container), kNvidiaGpu).milli > 0;
}

void DecodeDevices(const json& spec, const json& status, Pod& pod) {
  using enum ExtendedRequest::Role;
  const bool any_extended =
      std::ranges::any_of(pod.requests, [](const auto& entry) { return IsExtended(entry.first); });
  for (const json& container : ItemsOf(Field(spec, "containers"))) {
    DecodeContainer(container, kMain, any_extended, pod);
  }
  for (const json& container : ItemsOf(Field(spec, "initContainers"))) {
    DecodeContainer(container, IsSidecar(container) ? kSidecar : kInit, any_extended, pod);
  }
  DecodeClaims(spec, status, pod);
}

}  // namespace berth::kube
