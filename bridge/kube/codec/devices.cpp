// The objects of resource.k8s.io/v1.

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"

namespace berth::kube {
namespace {

using nlohmann::json;

const json::object_t& MembersOf(const json& value) {
  static const auto* const none = new json::object_t();
  return value.is_object() ? value.get_ref<const json::object_t&>() : *none;
}

// Any field that Berth does not know may change the meaning, those of later releases too.
std::string FirstFieldBeyond(const json& object, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : MembersOf(object)) {
    const bool is_unset = value.empty() || value == false;
    if (!is_unset && std::ranges::count(known, key) == 0) return key;
  }
  return "";
}

Attribute AttributeOf(const json& value) {
  if (Field(value, "bool").is_boolean()) return IsTrue(Field(value, "bool"));
  if (Field(value, "int").is_number_integer()) return NumberOf(Field(value, "int"));
  if (Field(value, "string").is_string()) return TextOf(Field(value, "string"));
  return OpaqueValue{DumpJson(value)};
}

Device DeviceOf(const json& object, const std::string& driver) {
  const auto qualified = [&](const std::string& name) {
    return name.find('/') == std::string::npos ? driver + "/" + name : name;
  };
  Device device{.name = TextOf(Field(object, "name")),
                .unusable = FirstFieldBeyond(object, {"name", "attributes", "capacity", "taints"})};
  for (const auto& [name, value] : MembersOf(Field(object, "attributes"))) {
    device.attributes.emplace(qualified(name), AttributeOf(value));
  }
  for (const auto& [name, value] : MembersOf(Field(object, "capacity"))) {
    device.capacity.emplace(qualified(name), QuantityOf(Field(value, "value")));
  }
  for (const json& taint : ItemsOf(Field(object, "taints"))) {
    if (TextOf(Field(taint, "effect")) != "None") device.unusable = "taints";
  }
  return device;
}

// A selector of another kind reads as empty, which does not compile.
std::vector<std::string> SelectorsOf(const json& owner) {
  std::vector<std::string> selectors;
  for (const json& selector : ItemsOf(Field(owner, "selectors"))) {
    selectors.push_back(TextOf(Field(selector, "cel", "expression")));
  }
  return selectors;
}

std::vector<DeviceConfig> ConfigOf(const json& owner, bool from_class) {
  std::vector<DeviceConfig> config;
  for (const json& entry : ItemsOf(Field(owner, "config"))) {
    config.push_back(
        {from_class, TextsOf(Field(entry, "requests")), DumpJson(Field(entry, "opaque"))});
  }
  return config;
}

void DecodeClaimSpec(const json& devices, ResourceClaim& claim) {
  const auto allow = [&](const json& object, std::initializer_list<std::string_view> known) {
    if (claim.unsupported.empty()) claim.unsupported = FirstFieldBeyond(object, known);
  };
  allow(devices, {"requests", "constraints", "config"});
  for (const json& entry : ItemsOf(Field(devices, "requests"))) {
    const json& exactly = Field(entry, "exactly");
    allow(entry, {"name", "exactly"});
    allow(exactly, {"deviceClassName", "selectors", "allocationMode", "count"});
    DeviceRequest& request = claim.requests.emplace_back(
        DeviceRequest{TextOf(Field(entry, "name")), TextOf(Field(exactly, "deviceClassName")),
                      SelectorsOf(exactly), NumberOf(Field(exactly, "count"), 1)});
    const std::string mode = TextOf(Field(exactly, "allocationMode"));
    if (mode == "All") {
      request.count.reset();
    } else if (!mode.empty() && mode != "ExactCount") {
      claim.unsupported = "allocationMode: " + mode;
    }
  }
  for (const json& entry : ItemsOf(Field(devices, "constraints"))) {
    allow(entry, {"requests", "matchAttribute"});
    claim.constraints.push_back(
        {TextsOf(Field(entry, "requests")), TextOf(Field(entry, "matchAttribute"))});
  }
  for (const json& entry : ItemsOf(Field(devices, "config"))) allow(entry, {"requests", "opaque"});
  claim.config = ConfigOf(devices, /*from_class=*/false);
}

void DecodeClaimStatus(const json& status, ResourceClaim& claim) {
  for (const json& entry : ItemsOf(Field(status, "reservedFor"))) {
    claim.reserved_for.push_back({TextOf(Field(entry, "apiGroup")),
                                  TextOf(Field(entry, "resource")),
                                  TextOf(Field(entry, "name")),
                                  {TextOf(Field(entry, "uid"))}});
  }
  const json& allocation = Field(status, "allocation");
  if (!allocation.is_object()) return;
  claim.allocation = {.node_selector = NodeSelectorOf(Field(allocation, "nodeSelector"))};
  for (const json& result : ItemsOf(Field(allocation, "devices", "results"))) {
    if (IsTrue(Field(result, "adminAccess"))) continue;
    claim.allocation->devices.push_back(
        {TextOf(Field(result, "request")),
         {TextOf(Field(result, "driver")), TextOf(Field(result, "pool")),
          TextOf(Field(result, "device"))}});
  }
}

}  // namespace

ResourceSlice DecodeResourceSlice(const json& object) {
  const json& spec = Field(object, "spec");
  ResourceSlice slice{.name = TextOf(Field(object, "metadata", "name")),
                      .driver = TextOf(Field(spec, "driver")),
                      .pool = TextOf(Field(spec, "pool", "name")),
                      .generation = NumberOf(Field(spec, "pool", "generation")),
                      .slices_in_pool = NumberOf(Field(spec, "pool", "resourceSliceCount"), 1),
                      .node = TextOf(Field(spec, "nodeName")),
                      .node_selector = NodeSelectorOf(Field(spec, "nodeSelector"))};
  for (const json& device : ItemsOf(Field(spec, "devices"))) {
    slice.devices.push_back(DeviceOf(device, slice.driver));
  }
  return slice;
}

DeviceTaintRule DecodeDeviceTaintRule(const json& object) {
  const json& spec = Field(object, "spec");
  const json& selector = Field(spec, "deviceSelector");
  return {.name = TextOf(Field(object, "metadata", "name")),
          .selector = {TextOf(Field(selector, "driver")), TextOf(Field(selector, "pool")),
                       TextOf(Field(selector, "device"))},
          .has_effect = selector.is_object() && TextOf(Field(spec, "taint", "effect")) != "None"};
}

DeviceClass DecodeDeviceClass(const json& object) {
  const json& metadata = Field(object, "metadata");
  const json& spec = Field(object, "spec");
  return {.name = TextOf(Field(metadata, "name")),
          .created = ParseTime(TextOf(Field(metadata, "creationTimestamp"))).value_or(Time()),
          .selectors = SelectorsOf(spec),
          .config = ConfigOf(spec, /*from_class=*/true),
          .extended_resource = TextOf(Field(spec, "extendedResourceName"))};
}

ResourceClaim DecodeResourceClaim(const json& object) {
  const json& metadata = Field(object, "metadata");
  const OwnerReference owner = ControllerOf(metadata).value_or(OwnerReference());
  ResourceClaim claim{
      .ns = TextOf(Field(metadata, "namespace")),
      .name = TextOf(Field(metadata, "name")),
      .uid = TextOf(Field(metadata, "uid")),
      .resource_version = ResourceVersionOf(object),
      .finalizers = TextsOf(Field(metadata, "finalizers")),
      .owner = {owner.uid},
      .pod_group = owner.kind == "PodGroup" ? owner.name : "",
      .deleting = Field(metadata, "deletionTimestamp").is_string(),
      .is_extended = Field(metadata, "annotations", kExtendedClaimMark).is_string()};
  DecodeClaimSpec(Field(object, "spec", "devices"), claim);
  DecodeClaimStatus(Field(object, "status"), claim);
  return claim;
}

}  // namespace berth::kube
