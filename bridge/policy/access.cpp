#include "bridge/policy/access.h"

#include <fmt/core.h>

#include <algorithm>

#include "bridge/policy/text.h"

namespace berth {
namespace {

constexpr std::size_t kMostUsersShown = 10;

constexpr std::pair<std::string_view, Setting> kNamespaceDefaults[] = {
    {names::kDefaultUser, Setting::kUserId},
    {names::kDefaultAccount, Setting::kAccount},
    {names::kDefaultPartition, Setting::kPartition}};

// What the profile pins, or else defaults; empty for neither.
std::string ValueUnder(const Profile& profile, Setting setting) {
  for (const StringMap* annotations : {&profile.pinned, &profile.default_annotations}) {
    for (const auto& [key, value] : *annotations) {
      if (SettingOf(key) == setting) return CanonicalValue(key, value).value();
    }
  }
  return "";
}

UserList UsersUnder(const Profile& profile) {
  UserList users;
  if (const std::string own = ValueUnder(profile, Setting::kUserId); !own.empty()) users.Add(own);
  for (const IdRange range : profile.allow.user_ids.value_or(std::vector<IdRange>())) {
    users.Add(range);
  }
  return users;
}

}  // namespace

Result<Access> Access::Of(const Config& config, const Namespace& ns) {
  Access access;
  access.namespace_ = ns.name;
  return ProfileOf(config, {}, &ns.labels)
      .and_then([&](const Profile* imposed) {
        access.imposed_ = imposed;
        return access.ReadUsers(config, ns);
      })
      .and_then([&] { return access.ReadDefaults(ns); })
      .map([&] { return std::move(access); });
}

Result<void> Access::ReadUsers(const Config& config, const Namespace& ns) {
  if (const auto list = text::Trim(ValueOf(ns.annotations, names::kUsers)); !list.empty()) {
    auto users = ParseUserList(list);
    if (!users) {
      return Fail(fmt::format("namespace {} has a mistake in its annotation {}: {}", ns.name,
                              names::kUsers, users.error()));
    }
    users_ = std::move(*users);
    source_ = fmt::format("its annotation {}", names::kUsers);
  } else if (!TakeFromRule(config) && imposed_ != nullptr) {
    users_ = UsersUnder(*imposed_);
    source_ = "profile " + imposed_->name;
  }
  if (!users_.empty() || !eponym_.empty()) return {};
  return Fail(
      fmt::format("namespace {} has no Slurm user, so its pods get no job. An administrator "
                  "gives it one with: {}",
                  ns.name, CommandToAllow(ns.name, "USER")));
}

// The rule that spells out the most of the name counts.
bool Access::TakeFromRule(const Config& config) {
  const std::pair<const std::string, UserList>* closest = nullptr;
  std::string_view left_open;
  for (const auto& rule : config.namespace_users) {
    const auto part = MatchNamespace(rule.first, namespace_);
    if (!part || (closest != nullptr && part->size() >= left_open.size())) continue;
    closest = &rule;
    left_open = *part;
  }
  if (closest == nullptr) return false;
  users_ = closest->second;
  if (std::erase(users_.named, kNameWildcard) > 0) {
    eponym_ = CanonicalValue(KeyOf(Setting::kUserId), left_open).value_or("");
  }
  source_ = fmt::format("the rule {} of Berth's namespaceUsers", closest->first);
  return true;
}

Result<void> Access::ReadDefaults(const Namespace& ns) {
  for (const auto& [key, setting] : kNamespaceDefaults) {
    const std::string_view given = ValueOf(ns.annotations, key);
    const auto value = CanonicalValue(KeyOf(setting), given);
    if (!value) {
      return Fail(fmt::format("namespace {} has a mistake in its annotation {}, as in a pod's {}",
                              ns.name, key, value.error()));
    }
    if (!value->empty()) defaults_[setting] = *value;
  }
  if (!eponym_.empty()) {
    defaults_.emplace(Setting::kUserId, eponym_);
  } else if (users_.named.size() == 1 && users_.ranges.empty()) {
    defaults_.emplace(Setting::kUserId, users_.named.front());
  }
  return {};
}

bool Access::Allows(const std::string& user, const Surroundings& around) const {
  if (text::Contains(users_.named, user)) return true;
  const bool cannot_tell = !around.look_up;
  const auto uid = IdOfName({user}, around);
  if (!uid) return cannot_tell;
  // No other name is taken for root, so that the webhook can always tell.
  if (*uid == 0) return text::Contains(users_.named, "0") || text::Contains(users_.named, "root");
  const auto is_it = [&](const std::string& name) {
    const auto id = IdOfName({name}, around);
    return id ? id == uid : cannot_tell;
  };
  if (*uid != around.slurm_user_id &&
      (berth::Allows(users_.ranges, *uid) || (!eponym_.empty() && is_it(eponym_)))) {
    return true;
  }
  return std::ranges::any_of(users_.named, is_it);
}

bool Access::LendsGroup(std::uint32_t gid, const Surroundings& around) const {
  if (imposed_ == nullptr) return false;
  const auto& listed = imposed_->allow.group_ids;
  if (listed && berth::Allows(listed, gid)) return true;
  const std::string own = ValueUnder(*imposed_, Setting::kGroupId);
  return !own.empty() && IdOfName({own, /*is_group=*/true}, around) == gid;
}

std::string Access::DescribeUsers() const {
  std::vector<std::string> entries = FormatUserList(users_);
  if (!eponym_.empty()) entries.insert(entries.begin(), eponym_);
  if (entries.size() > kMostUsersShown) {
    entries[kMostUsersShown] = "and others";
    entries.resize(kMostUsersShown + 1);
  }
  const bool has_wildcard = !users_.ranges.empty() || !eponym_.empty();
  return fmt::format("{} gives it {}{}", source_, text::Join(entries),
                     has_wildcard ? ", less root and SlurmUser unless it names them" : "");
}

std::string Access::ExplainRefusal() const {
  return fmt::format(
      "whom namespace {} does not allow: {}. Use one of those, or have an administrator list the "
      "user in the namespace's annotation {}",
      namespace_, DescribeUsers(), names::kUsers);
}

std::string Access::ExplainMissingUser() const {
  return fmt::format(
      "annotation {} is not set, and namespace {} has no default user: {}. Name one of those, or "
      "have an administrator run: kubectl annotate namespace {} {}=USER",
      KeyOf(Setting::kUserId), namespace_, DescribeUsers(), namespace_, names::kDefaultUser);
}

std::optional<std::uint32_t> IdOfName(const PosixName& name, const Surroundings& around) {
  if (name.text == "root") return 0U;
  if (const auto number = text::ParseWhole(name.text, kMostId)) return *number;
  const auto ids = around.look_up ? around.look_up(name) : std::nullopt;
  return ids ? std::optional(ids->id) : std::nullopt;
}

std::string CommandToAllow(std::string_view ns, std::string_view users) {
  return fmt::format("kubectl annotate namespace {} {}={}", ns, names::kUsers, users);
}

}  // namespace berth
