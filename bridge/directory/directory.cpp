#include "bridge/directory/directory.h"

#include <grp.h>
#include <pwd.h>

#include <cerrno>
#include <vector>

#include "bridge/model/number.h"

namespace berth::directory {
namespace {

std::vector<gid_t> GroupsOf(const passwd& user) {
  std::vector<gid_t> groups;
  // A call that has too little room says how much it needs.
  for (int count = 64; std::ssize(groups) < count;) {
    groups.resize(count);
    getgrouplist(user.pw_name, user.pw_gid, groups.data(), &count);
    if (count <= std::ssize(groups)) groups.resize(count);
  }
  return groups;
}

}  // namespace

std::optional<PosixIds> LookUp(const PosixName& name) {
  // A group's entry holds all of its members.
  for (std::vector<char> buffer(1 << 14); buffer.size() <= 1 << 24;
       buffer.resize(buffer.size() * 4)) {
    passwd user{}, *found_user = nullptr;
    group team{}, *found_team = nullptr;
    const auto uid = ParseNumber<std::uint32_t>(name.text);
    const int error =
        name.is_group
            ? getgrnam_r(name.text.c_str(), &team, buffer.data(), buffer.size(), &found_team)
        : uid ? getpwuid_r(*uid, &user, buffer.data(), buffer.size(), &found_user)
              : getpwnam_r(name.text.c_str(), &user, buffer.data(), buffer.size(), &found_user);
    if (found_user != nullptr)
      return PosixIds{user.pw_uid, user.pw_gid, GroupsOf(user), user.pw_name};
    if (found_team != nullptr) return PosixIds{team.gr_gid, team.gr_gid};
    if (error != ERANGE) break;
  }
  return std::nullopt;
}

}  // namespace berth::directory
