#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "bridge/model/node.h"
#include "bridge/policy/plan.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/users.h"

namespace berth {

// Whom the pods of one namespace may be in Slurm. See docs/operate/access.md.
class Access {
 public:
  // From the namespace's annotation, else the closest rule, else the profile that it imposes. Fails
  // for an annotation that cannot be read, and if that leaves nobody.
  [[nodiscard]] static Result<Access> Of(const Config& config, const Namespace& ns);

  // `user` is a uid or a login name. The webhook knows no names, so at admission this is true
  // wherever only they could tell.
  bool Allows(const std::string& user, const Surroundings& around) const;
  // Whether the imposed profile lets its pods have this group, be it their user's or not.
  bool LendsGroup(std::uint32_t gid, const Surroundings& around) const;
  // What the namespace gives to a pod that has no user, account or partition.
  const std::map<Setting, std::string>& Defaults() const { return defaults_; }

  // Ends a sentence about a user who is not allowed.
  std::string ExplainRefusal() const;
  // For a pod that names no user, where there is no default.
  std::string ExplainMissingUser() const;

 private:
  [[nodiscard]] Result<void> ReadUsers(const Config& config, const Namespace& ns);
  [[nodiscard]] Result<void> ReadDefaults(const Namespace& ns);
  bool TakeFromRule(const Config& config);
  std::string DescribeUsers() const;

  std::string namespace_;
  const Profile* imposed_ = nullptr;
  UserList users_;
  // What NAME stood for. Whoever names a namespace chooses it, so it is never root or SlurmUser.
  std::string eponym_;
  std::string source_;
  std::map<Setting, std::string> defaults_;
};

// A user's or a group's number, if it is given as one or Berth knows the name.
std::optional<std::uint32_t> IdOfName(const PosixName& name, const Surroundings& around);

// The command that gives a namespace these users.
std::string CommandToAllow(std::string_view ns, std::string_view users);

}  // namespace berth
