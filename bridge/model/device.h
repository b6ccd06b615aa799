#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bridge/model/ids.h"
#include "bridge/model/quantity.h"
#include "bridge/model/selector.h"
#include "bridge/model/time.h"

// The objects of Kubernetes' dynamic resource allocation (DRA).
namespace berth {

struct DeviceId {
  std::string driver;
  std::string pool;
  std::string name;
  auto operator<=>(const DeviceId&) const = default;
};

// A version, or a kind of value that Berth does not know. It can only be found equal to another.
struct OpaqueValue {
  std::string json;
  bool operator==(const OpaqueValue&) const = default;
};

using Attribute = std::variant<bool, std::int64_t, std::string, OpaqueValue>;

struct Device {
  std::string name;
  // Both go by DOMAIN/NAME.
  std::map<std::string, Attribute, std::less<>> attributes;
  Resources capacity;
  std::string unusable;  // The field that keeps Berth from allocating it, such as taints.
};

struct ResourceSlice {
  std::string name;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;
  std::int64_t slices_in_pool = 1;
  // With neither, every Node reaches it.
  std::string node;
  std::optional<NodeSelector> node_selector;
  std::vector<Device> devices;
};

// An operator's way to take devices out of use. An empty field selects any.
struct DeviceTaintRule {
  std::string name;
  DeviceId selector;
  bool has_effect = false;

  bool Taints(const DeviceId& device) const {
    const auto selects = [&](auto field) {
      return (selector.*field).empty() || selector.*field == device.*field;
    };
    return has_effect && selects(&DeviceId::driver) && selects(&DeviceId::pool) &&
           selects(&DeviceId::name);
  }
};

// Parameters for a driver, which Berth only copies.
struct DeviceConfig {
  bool from_class = false;
  std::vector<std::string> requests;  // Empty for all.
  std::string opaque;                 // JSON.
  bool operator==(const DeviceConfig&) const = default;
};

struct DeviceClass {
  std::string name;
  Time created;
  std::vector<std::string> selectors;  // CEL.
  std::vector<DeviceConfig> config;
  std::string extended_resource;
};

struct DeviceRequest {
  std::string name;
  std::string device_class;
  std::vector<std::string> selectors;     // CEL.
  std::optional<std::int64_t> count = 1;  // Absent: all that match.
  bool operator==(const DeviceRequest&) const = default;
};

// The devices of these requests must have one value for the attribute.
struct MatchAttribute {
  std::vector<std::string> requests;  // Empty for all.
  std::string attribute;
  bool operator==(const MatchAttribute&) const = default;
};

struct AllocatedDevice {
  std::string request;
  DeviceId id;
  bool operator==(const AllocatedDevice&) const = default;
};

struct DeviceAllocation {
  std::vector<AllocatedDevice> devices;  // Less those for adminAccess, which others may have too.
  std::optional<NodeSelector> node_selector;
  std::vector<DeviceConfig> config;  // Written, but never read back.
};

// An entry of a claim's status.reservedFor.
struct Consumer {
  std::string api_group;
  std::string resource;
  std::string name;
  PodUid uid;
};

inline constexpr const char* kExtendedClaimMark = "resource.kubernetes.io/extended-resource-claim";

// Kubernetes' claim controller takes a claim's devices back only if it has this.
inline constexpr std::string_view kClaimFinalizer = "resource.kubernetes.io/delete-protection";

struct ResourceClaim {
  std::string ns;
  std::string name;
  std::string uid;  // Empty for one that has yet to be made.
  std::uint64_t resource_version = 0;
  std::vector<std::string> finalizers;
  PodUid owner;
  std::string pod_group;  // The PodGroup that is its owner, if one is.
  bool deleting = false;
  bool is_extended = false;  // A scheduler made it, for a request in its owner's `limits`.

  std::vector<DeviceRequest> requests;
  std::vector<MatchAttribute> constraints;
  std::vector<DeviceConfig> config;
  std::string unsupported;  // The first field of its spec that Berth cannot honour.

  std::optional<DeviceAllocation> allocation;
  std::vector<Consumer> reserved_for;

  std::string FullName() const { return ns + "/" + name; }
  bool IsReservedFor(const PodUid& pod) const {
    return std::ranges::count(reserved_for, pod, &Consumer::uid) > 0;
  }
  bool IsReservedForOthersThan(const PodUid& pod) const {
    return reserved_for.size() > (IsReservedFor(pod) ? 1 : 0);
  }
};

// The claim that a scheduler makes for a pod's extended resources, as the pod's status names it.
struct ExtendedClaim {
  struct Mapping {
    std::string container;
    std::string resource;
    std::string request;
  };
  std::string name;  // Empty if the pod has none.
  std::vector<Mapping> mappings;
};

}  // namespace berth
