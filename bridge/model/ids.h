#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <string>

namespace berth {

// A value that cannot be passed where an id of another kind is expected.
template <typename Tag, typename T>
struct Id {
  T value{};
  auto operator<=>(const Id&) const = default;
};

using PodUid = Id<struct PodUidTag, std::string>;
using JobId = Id<struct JobIdTag, std::uint32_t>;
// What one placeholder serves: a lone pod's uid, or a digest of a gang's identity.
using WorkloadKey = Id<struct WorkloadKeyTag, std::string>;

}  // namespace berth

template <typename Tag, typename T>
struct std::hash<berth::Id<Tag, T>> {
  std::size_t operator()(const berth::Id<Tag, T>& id) const { return std::hash<T>()(id.value); }
};
