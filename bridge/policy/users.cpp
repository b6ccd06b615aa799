#include "bridge/policy/users.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/policy/settings.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

constexpr std::size_t kMostUsersInList = 1000;
constexpr IdRange kAnyone{0, kMostId};

Result<void> AddToList(UserList& users, const std::string& entry) {
  const auto mistake = [&](std::string_view fix) {
    return Fail(fmt::format("{} {}", text::Quote(entry), fix));
  };
  if (entry == "*") {
    users.Add(kAnyone);
  } else if (entry.find_first_of(" \t;") != entry.npos) {
    return mistake("is not one user: put commas between users, and no space in a range");
  } else if (entry.find_first_not_of("0123456789-") == entry.npos) {
    const auto range = ParseIdRange(entry);
    if (!range)
      return mistake("is no uid or rising range, such as 2000-2999, with no leading zero");
    users.Add(*range);
  } else if (!CanonicalValue(KeyOf(Setting::kUserId), entry) ||
             entry.find_first_of("*\"'[]{}") != entry.npos) {
    return mistake("is no user: write login names, uids, ranges such as 2000-2999, or *");
  } else {
    users.Add(entry);
  }
  return {};
}

struct PatternParts {
  std::string_view before;
  std::string_view wildcard;
  std::string_view after;
};

PatternParts PartsOf(std::string_view pattern) {
  for (const std::string_view wildcard : {std::string_view("*"), kNameWildcard}) {
    const std::size_t at = pattern.find(wildcard);
    if (at == pattern.npos) continue;
    return {pattern.substr(0, at), wildcard, pattern.substr(at + wildcard.size())};
  }
  return {pattern};
}

}  // namespace

void UserList::Add(const std::string& user) {
  if (!text::Contains(named, user)) named.push_back(user);
}

void UserList::Add(IdRange range) {
  range.first == range.last ? Add(std::to_string(range.first)) : ranges.push_back(range);
}

Result<UserList> ParseUserList(std::string_view list) {
  const std::vector<std::string> entries = text::Split(list, ",\n");
  if (entries.size() > kMostUsersInList) {
    return Fail(fmt::format("it has more than {} entries: use ranges, or *", kMostUsersInList));
  }
  UserList users;
  for (const std::string& entry : entries) {
    if (const auto added = AddToList(users, entry); !added) return Fail(added.error());
  }
  return users;
}

std::vector<std::string> FormatUserList(const UserList& users) {
  std::vector<std::string> entries = users.named;
  for (const IdRange range : users.ranges) {
    entries.push_back(range == kAnyone ? "*" : FormatIdRange(range));
  }
  return entries;
}

bool IsNamespacePattern(std::string_view pattern) {
  const auto [before, wildcard, after] = PartsOf(pattern);
  return text::IsDnsLabel(fmt::format("{}{}{}", before, wildcard.empty() ? "" : "x", after));
}

std::optional<std::string_view> MatchNamespace(std::string_view pattern, std::string_view name) {
  const auto [before, wildcard, after] = PartsOf(pattern);
  if (wildcard.empty()) return name == pattern ? std::optional(std::string_view()) : std::nullopt;
  const std::size_t fixed = before.size() + after.size();
  if (name.size() <= fixed || !name.starts_with(before) || !name.ends_with(after)) {
    return std::nullopt;
  }
  return name.substr(before.size(), name.size() - fixed);
}

}  // namespace berth
