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

void DecodeExtendedRequests(const json& container, ContainerRole role, Pod& pod) {
  for (const auto& [resource, amount] : DeclaredRequests(container)) {
    if (!IsExtended(resource) || amount.milli <= 0) continue;
    pod.extended_requests.push_back(
        {TextOf(Field(container, "name")), resource, amount.RoundedUp(), role});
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

void DecodeDevices(const json& spec, const json& status, Pod& pod) {
  using enum ContainerRole;
  DecodeClaims(spec, status, pod);
  if (std::ranges::none_of(pod.requests, [](const auto& entry) { return IsExtended(entry.first); }))
    return;
  for (const json& container : ItemsOf(Field(spec, "containers"))) {
    DecodeExtendedRequests(container, kMain, pod);
  }
  for (const json& container : ItemsOf(Field(spec, "initContainers"))) {
    DecodeExtendedRequests(container, IsSidecar(container) ? kSidecar : kInit, pod);
  }
}

}  // namespace berth::kube
