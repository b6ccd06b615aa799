#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

namespace berth {

// A user's name or uid, or a group's name.
struct PosixName {
  std::string text;
  bool is_group = false;
  auto operator<=>(const PosixName&) const = default;
};

struct PosixIds {
  std::uint32_t id = 0;
  std::uint32_t group_id = 0;  // A user's primary group.
  std::vector<std::uint32_t> other_groups;
  std::string login;  // A user's name.
};

}  // namespace berth
