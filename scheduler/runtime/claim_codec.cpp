#include "scheduler/runtime/claim_codec.h"

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"

namespace berth::runtime {
namespace {

using nlohmann::json;

json EncodeRequirements(const std::vector<Requirement>& requirements) {
  // In the order of Requirement::Operator. The API server will refuse the last.
  constexpr const char* kOperators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", ""};
  json list = json::array();
  for (const auto& [key, op, values] : requirements) {
    list.push_back(
        {{"key", key}, {"operator", kOperators[static_cast<int>(op)]}, {"values", values}});
  }
  return list;
}

json EncodeAllocation(const DeviceAllocation& allocation) {
  json encoded = {{"devices", json::object()}};
  for (const auto& [request, id] : allocation.devices) {
    encoded["devices"]["results"].push_back(
        {{"request", request}, {"driver", id.driver}, {"pool", id.pool}, {"device", id.name}});
  }
  for (const auto& [from_class, requests, opaque] : allocation.config) {
    encoded["devices"]["config"].push_back({{"source", from_class ? "FromClass" : "FromClaim"},
                                            {"requests", requests},
                                            {"opaque", kube::ParseJson(opaque).value_or(json())}});
  }
  for (const NodeSelectorTerm& term : allocation.node_selector.value_or(NodeSelector())) {
    encoded["nodeSelector"]["nodeSelectorTerms"].push_back(
        {{"matchExpressions", EncodeRequirements(term.expressions)},
         {"matchFields", EncodeRequirements(term.fields)}});
  }
  return encoded;
}

}  // namespace

json EncodeExtendedClaim(const Pod& pod, const ResourceClaim& claim) {
  json encoded = {{"apiVersion", "resource.k8s.io/v1"}, {"kind", "ResourceClaim"}};
  json& metadata = encoded["metadata"] = {{"name", claim.name}, {"finalizers", claim.finalizers}};
  metadata["annotations"][kExtendedClaimMark] = "true";
  metadata["ownerReferences"].push_back({{"apiVersion", "v1"},
                                         {"kind", "Pod"},
                                         {"name", pod.name},
                                         {"uid", pod.uid.value},
                                         {"controller", true}});
  for (const DeviceRequest& request : claim.requests) {
    const json exactly = {{"deviceClassName", request.device_class},
                          {"count", request.count.value_or(1)}};
    encoded["spec"]["devices"]["requests"].push_back(
        {{"name", request.name}, {"exactly", exactly}});
  }
  return encoded;
}

json EncodeStatusPatch(const ResourceClaim& claim, bool allocation_is_new) {
  json status = {{"reservedFor", nullptr}};
  for (const auto& [api_group, resource, name, uid] : claim.reserved_for) {
    status["reservedFor"].push_back(
        {{"apiGroup", api_group}, {"resource", resource}, {"name", name}, {"uid", uid.value}});
  }
  if (allocation_is_new) status["allocation"] = EncodeAllocation(*claim.allocation);
  // What drivers report of devices goes with them.
  if (!claim.allocation) status["allocation"] = status["devices"] = nullptr;
  return status;
}

json EncodeExtendedClaimStatus(const ExtendedClaim& claim) {
  if (claim.name.empty()) return nullptr;
  json status = {{"resourceClaimName", claim.name}};
  for (const auto& [container, resource, request] : claim.mappings) {
    status["requestMappings"].push_back(
        {{"containerName", container}, {"resourceName", resource}, {"requestName", request}});
  }
  return status;
}

}  // namespace berth::runtime
