#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/device.h"
#include "bridge/model/node.h"
#include "bridge/model/pod.h"
#include "bridge/model/result.h"
#include "bridge/model/volume.h"

namespace berth::kube {

// Refuses nesting deeper than 200 levels, which could overflow the stack later. A value takes some
// 100 bytes of memory, however few it takes in the text.
[[nodiscard]] Result<nlohmann::json> ParseJson(std::string_view text,
                                               std::size_t most_values = SIZE_MAX);
// Never throws: bad UTF-8 is replaced.
std::string DumpJson(const nlohmann::json& value);

// The member, or null when it is absent or `object` is no object.
const nlohmann::json& Field(const nlohmann::json& object, const char* name);
// Follows a path: Field(pod, "spec", "nodeName").
template <typename... Names>
const nlohmann::json& Field(const nlohmann::json& object, const char* first, const char* second,
                            Names... rest) {
  return Field(Field(object, first), second, rest...);
}
// Empty or `otherwise` for a value of another type.
std::string TextOf(const nlohmann::json& value);
std::int64_t NumberOf(const nlohmann::json& value, std::int64_t otherwise = 0);
StringMap StringMapOf(const nlohmann::json& value);
std::vector<std::string> TextsOf(const nlohmann::json& value);
bool IsTrue(const nlohmann::json& value);
// The value if it is an array, else an empty array.
const nlohmann::json& ItemsOf(const nlohmann::json& value);

// These never throw: the API server has validated the objects, and a missing or mistyped field
// reads as its default. DecodePod takes a pod template too.
Pod DecodePod(const nlohmann::json& object);
// These three are for a pod, and for the objects that own pods.
StringMap AnnotationsOf(const nlohmann::json& metadata);
std::optional<OwnerReference> ControllerOf(const nlohmann::json& metadata);
std::optional<Seconds> ActiveDeadlineOf(const nlohmann::json& spec);
Node DecodeNode(const nlohmann::json& object);
Namespace DecodeNamespace(const nlohmann::json& object);
Claim DecodeClaim(const nlohmann::json& object);
Volume DecodeVolume(const nlohmann::json& object);
StorageClass DecodeStorageClass(const nlohmann::json& object);
ResourceSlice DecodeResourceSlice(const nlohmann::json& object);
DeviceTaintRule DecodeDeviceTaintRule(const nlohmann::json& object);
DeviceClass DecodeDeviceClass(const nlohmann::json& object);
ResourceClaim DecodeResourceClaim(const nlohmann::json& object);

}  // namespace berth::kube
