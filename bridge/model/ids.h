#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace berth {

// A value that cannot be passed where an id of another kind is expected.
template <typename Tag, typename T>
struct Id {
  T value{};
  auto operator<=>(const Id&) const = default;
};

using PodUid = Id<struct PodUidTag, std::string>;
using JobId = Id<struct JobIdTag, std::uint32_t>;
// What one placeholder serves: a lone pod's uid, a digest of a gang's identity, or a name that
// Berth made up for one piece of a pool.
using WorkloadKey = Id<struct WorkloadKeyTag, std::string>;

// Keys are stored in marks and sent by guards, so a key's text has to tell its kind.
inline constexpr std::string_view kGangKeyPrefix = "gang-";
inline constexpr std::string_view kPoolKeyPrefix = "pool-";
inline constexpr std::string_view kLoanKeyPrefix = "inside-";

}  // namespace berth

template <typename Tag, typename T>
struct std::hash<berth::Id<Tag, T>> {
  std::size_t operator()(const berth::Id<Tag, T>& id) const { return std::hash<T>()(id.value); }
};
