#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"
#include "bridge/policy/profile.h"

// How an operator writes a set of users, and a set of namespaces.
namespace berth {

// In a rule, this part of the namespace's name is a user's name.
inline constexpr std::string_view kNameWildcard = "NAME";

struct UserList {
  std::vector<std::string> named;  // Login names and uids. Only these can be root or SlurmUser.
  std::vector<IdRange> ranges;     // `*` is the widest.

  void Add(const std::string& user);
  void Add(IdRange range);
  bool empty() const { return named.empty() && ranges.empty(); }
  bool operator==(const UserList&) const = default;
};

// Names, uids, ranges and `*`, with commas.
[[nodiscard]] Result<UserList> ParseUserList(std::string_view list);
std::vector<std::string> FormatUserList(const UserList& users);

// A namespace's name, of which one part may be `*` or NAME.
bool IsNamespacePattern(std::string_view pattern);
// The part of the name that the wildcard stands for, if the name matches.
std::optional<std::string_view> MatchNamespace(std::string_view pattern, std::string_view name);

}  // namespace berth
