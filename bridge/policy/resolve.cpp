#include "bridge/policy/resolve.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "bridge/policy/access.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

using Names = std::optional<std::vector<std::string>>;

// One source's word on a setting.
struct Given {
  std::string origin;
  std::string text;
  Result<std::string> value;
};
using Source = std::map<Setting, std::vector<Given>>;

std::optional<std::uint32_t> IdOf(const Given& given) {
  return text::ParseWhole(*given.value, kMostId);
}

Source Read(const StringMap& annotations, std::string_view owner = "") {
  Source source;
  for (const auto& [key, value] : annotations) {
    const auto setting = SettingOf(key);
    if (!setting || text::Trim(value).empty()) continue;
    Given given{fmt::format("{}annotation {}", owner, key), value, CanonicalValue(key, value)};
    if (!given.value) given.value = Fail(std::string(owner) + given.value.error());
    source[*setting].push_back(std::move(given));
  }
  return source;
}

// For each setting, the word of the nearest owner that has one.
Source ReadOwners(const std::vector<PodOwner>& owners, const Source& pod, Findings& findings) {
  Source all;
  std::set<Setting> misplaced;
  for (const PodOwner& owner : owners) {
    Source source = Read(owner.annotations, fmt::format("the {}'s ", owner.kind));
    for (const Setting setting : {Setting::kGang, Setting::kSegment, Setting::kParentJob}) {
      if (source.erase(setting) == 0 || pod.contains(setting)) continue;
      if (!misplaced.insert(setting).second) continue;
      findings.warnings.push_back(
          fmt::format("annotation {} has no effect on the {} itself: move it to the pod template",
                      KeyOf(setting), owner.kind));
    }
    all.merge(source);
  }
  return all;
}

bool IsListed(Setting setting, const std::string& name, const std::vector<std::string>& allowed) {
  const bool any_case = setting == Setting::kAccount || setting == Setting::kQos;
  return std::ranges::any_of(allowed, [&](const std::string& entry) {
    return any_case ? text::Lower(name) == text::Lower(entry) : name == entry;
  });
}

Names AllowlistOf(const Config& config) {
  return config.partition_allowlist.empty() ? Names() : Names(config.partition_allowlist);
}

constexpr std::string_view kAllowlistAuthority = "Berth's partitionAllowlist";

// The group and the account go with the user, so a pod that is pinned to another takes neither.
Source ReadParent(const Job& parent, bool same_user, bool leaves_its_nodes) {
  Source source;
  const auto inherit = [&](Setting setting, std::string_view what, const std::string& value) {
    if (value.empty()) return;
    source[setting].push_back({fmt::format("the {} of parent job {}", what, parent.id.value), value,
                               CanonicalValue(KeyOf(setting), value)});
  };
  inherit(Setting::kUserId, "user", std::to_string(parent.user_id));
  if (!leaves_its_nodes) inherit(Setting::kPartition, "partition", parent.partition);
  if (!same_user) return source;
  inherit(Setting::kGroupId, "group", std::to_string(parent.group_id));
  inherit(Setting::kAccount, "account", parent.account);
  return source;
}

Source ReadPriorityClass(const Config& config, const Pod& pod) {
  Source source = Read(AnnotationsOfPriorityClass(config, pod));
  for (auto& [setting, givens] : source)
    givens[0].origin =
        fmt::format("what priorityClassName {} gives for {}", pod.priority_class, KeyOf(setting));
  return source;
}

void WarnOfUnknownKeys(const StringMap& annotations, Findings& findings) {
  constexpr std::size_t kMostWarnings = 10;
  for (const auto& [key, value] : annotations) {
    if (findings.warnings.size() >= kMostWarnings) return;
    if (key == names::kProfile) {
      findings.warnings.push_back(key + " has no effect as an annotation: make it a label");
    } else if (const auto intended = IntendedKey(key)) {
      std::string warning = fmt::format("unknown annotation {} is ignored: {}", text::Quote(key),
                                        Suggest(key, *intended));
      // A ReplicaSet has a copy of its Deployment's annotations.
      if (!text::Contains(findings.warnings, warning)) findings.warnings.push_back(warning);
    }
  }
}

class Resolver {
 public:
  Resolver(const Profile& profile, Findings& findings)
      : profile_(profile),
        findings_(findings),
        pins_(Read(profile.pinned, "the pinned ")),
        defaults_(Read(profile.default_annotations, "the default ")) {}

  void Choose(Source pod, Source owners, const Source& of_class, const Surroundings& around) {
    const Job* parent = around.parent;
    const bool as_parent = parent && !IsPinnedToAnotherUser(parent->user_id, around);
    Source client = std::move(pod);
    client.merge(owners);
    const bool leaves = parent && LeavesParent(*parent, client);
    for (const auto& [setting, inherited] :
         parent ? ReadParent(*parent, as_parent, leaves) : Source()) {
      for (const Given& own : client[setting]) {
        if (own.value == inherited[0].value || IsProfilesOwn(setting, own)) continue;
        findings_.warnings.push_back(fmt::format("{} is ignored: the pod takes {}, {}", own.origin,
                                                 inherited[0].origin, inherited[0].text));
      }
      client[setting] = inherited;
    }
    for (const auto& [setting, givens] : client) Take(setting, givens);
    for (const auto& [setting, pin] : pins_) chosen_.insert_or_assign(setting, pin[0]);
    for (const auto& [setting, mapped] : of_class) chosen_.emplace(setting, mapped[0]);
    if (leaves) Assume(Setting::kParentPlacement, "the placement", "anywhere");
    if (as_parent && !leaves) {
      Offer(Setting::kQos, text::Lower(parent->qos), profile_.allow.qos);
      Offer(Setting::kReservation, parent->reservation, profile_.allow.reservations);
    }
    for (const auto& [setting, fallback] : defaults_) {
      // The parent's end gives a sandbox its time limit.
      if (!parent || setting != Setting::kTimeLimit) chosen_.emplace(setting, fallback[0]);
    }
  }

  // Puts the number in place of a user's or a group's name. Returns the ids, if they are known.
  std::optional<PosixIds> Translate(Setting setting, const Surroundings& around) {
    const auto given = chosen_.find(setting);
    if (given == chosen_.end()) return std::nullopt;
    const bool is_group = setting == Setting::kGroupId;
    if (!is_group && given->second.value == "root") given->second.value = "0";
    if (around.at_admission && !around.look_up) return std::nullopt;
    const bool is_number = IdOf(given->second).has_value();
    if (is_number && is_group) return std::nullopt;
    const auto ids =
        around.look_up ? around.look_up({*given->second.value, is_group}) : std::nullopt;
    if (is_number) return ids;
    if (ids && ids->id <= kMostId) {
      given->second.value = std::to_string(ids->id);
      return ids;
    }
    findings_.problems.push_back(fmt::format(
        "{} is {}, and Berth knows no such {}: correct the name, use the number, or give Berth the "
        "site's users with the chart's value slurm.users",
        given->second.origin, text::Quote(given->second.text), is_group ? "group" : "user"));
    return std::nullopt;
  }

  // Gives a setting the value that it would have anyway, so that limits see it.
  void Assume(Setting setting, std::string_view what, const std::string& value) {
    chosen_.emplace(setting,
                    Given{fmt::format("{} is not set, so {}", KeyOf(setting), what), value, value});
  }

  const Given* Find(Setting setting) const {
    const auto found = chosen_.find(setting);
    return found == chosen_.end() ? nullptr : &found->second;
  }

  void LimitIds(Setting setting, const std::optional<std::vector<IdRange>>& allowed) {
    const Given* given = Find(setting);
    // A name is still here only at admission.
    if (!given || !IdOf(*given) || Allows(allowed, *IdOf(*given))) return;
    std::vector<std::string> ranges;
    for (const IdRange range : *allowed) ranges.push_back(FormatIdRange(range));
    Refuse(*given, Authority(), ranges);
  }

  void LimitNames(Setting setting, const Names& allowed, const std::string& authority) {
    const Given* given = Find(setting);
    if (!given || !allowed) return;
    const auto is_allowed = [&](const std::string& name) {
      return IsListed(setting, name, *allowed);
    };
    const auto names = text::Split(*given->value, setting == Setting::kAccount ? "" : ",");
    if (!std::all_of(names.begin(), names.end(), is_allowed)) Refuse(*given, authority, *allowed);
  }

  // Slurm would fill the setting in with a default that Berth cannot see.
  void Require(Setting setting, const Names& allowed, const std::string& authority) {
    if (Find(setting) || !allowed) return;
    findings_.problems.push_back(fmt::format("annotation {} is not set, and {} limits it: {}",
                                             KeyOf(setting), authority, Choices(*allowed)));
  }

  std::string Authority() const { return "profile " + profile_.name; }

  Settings Outcome() const {
    Settings settings;
    for (const auto& [setting, given] : chosen_) settings[setting] = *given.value;
    return settings;
  }

 private:
  bool IsPinnedToAnotherUser(std::uint32_t uid, const Surroundings& around) const {
    const auto pin = pins_.find(Setting::kUserId);
    return pin != pins_.end() && IdOfName({*pin->second[0].value}, around) != uid;
  }

  bool LeavesParent(const Job& parent, const Source& client) const {
    for (const Source* source : {&pins_, &client, &defaults_}) {
      if (const auto given = source->find(Setting::kParentPlacement); given != source->end())
        return given->second[0].value == "anywhere";
    }
    const auto named = client.find(Setting::kPartition);
    if (named == client.end() || pins_.contains(Setting::kPartition)) return false;
    return !text::Contains(text::Split(named->second[0].value.value_or(parent.partition)),
                           parent.partition);
  }

  // The parent's value, unless the pod has its own or may not have this one.
  void Offer(Setting setting, const std::string& value, const Names& allowed) {
    if (value.empty() || (allowed && !IsListed(setting, value, *allowed))) return;
    chosen_.emplace(setting, Given{"the parent job's value", value, value});
  }

  static std::string Choices(const std::vector<std::string>& allowed) {
    return allowed.empty() ? "it allows none" : "use one of " + text::Join(allowed);
  }

  void Refuse(const Given& given, std::string_view authority,
              const std::vector<std::string>& allowed) {
    findings_.problems.push_back(fmt::format("{} is {}, which {} does not allow: {}", given.origin,
                                             text::Quote(given.text), authority, Choices(allowed)));
  }

  // The webhook writes pins and defaults on the pod, where they look like the client's.
  bool IsProfilesOwn(Setting setting, const Given& given) const {
    const Source& source = pins_.contains(setting) ? pins_ : defaults_;
    return source.contains(setting) && source.at(setting)[0].value == given.value;
  }

  bool IsDenied(Setting setting) const {
    return std::any_of(profile_.deny_annotations.begin(), profile_.deny_annotations.end(),
                       [&](const std::string& name) { return SettingNamed(name) == setting; });
  }

  void Take(Setting setting, const std::vector<Given>& givens) {
    for (const Given& given : givens) {
      if (pins_.contains(setting)) {
        if (IsProfilesOwn(setting, given)) continue;
        NoteConflict(profile_, given.origin, given.text, pins_.at(setting)[0].text, findings_);
      } else if (IsDenied(setting) && !IsProfilesOwn(setting, given)) {
        findings_.problems.push_back(
            fmt::format("{} forbids {}: remove it", Authority(), given.origin));
      } else if (!given.value) {
        findings_.problems.push_back(given.value.error());
      } else if (const Given& first = chosen_.emplace(setting, given).first->second;
                 first.value != given.value) {
        findings_.problems.push_back(fmt::format("{} is {} but {} is {}: remove one of them",
                                                 first.origin, text::Quote(first.text),
                                                 given.origin, text::Quote(given.text)));
      }
    }
  }

  const Profile& profile_;
  Findings& findings_;
  const Source pins_;
  const Source defaults_;
  std::map<Setting, Given> chosen_;  // Only valid values.
};

// Annotations of other tools can be denied too.
void CheckOtherDeniedKeys(const Profile& profile, const Pod& pod, Findings& findings) {
  for (const std::string& key : profile.deny_annotations) {
    const std::string_view value = ValueOf(pod.annotations, key);
    if (SettingNamed(key) || value.empty() || value == ValueOf(profile.pinned, key) ||
        value == ValueOf(profile.default_annotations, key)) {
      continue;
    }
    findings.problems.push_back(
        fmt::format("profile {} forbids annotation {}: remove it", profile.name, key));
  }
}

// Holds the pod to its namespace's users, and to that user's groups. `sees_all`: no other source
// can give either.
void SettleIdentity(const Access& access, const Surroundings& around, bool sees_all,
                    Resolver& resolver, Findings& findings) {
  const std::optional<PosixIds> known = resolver.Translate(Setting::kUserId, around);
  resolver.Translate(Setting::kGroupId, around);
  const Given* user = resolver.Find(Setting::kUserId);
  if (!user && sees_all) findings.problems.push_back(access.ExplainMissingUser());
  if (!user || !findings.problems.empty()) return;
  if (!access.Allows(*user->value, around)) {
    return findings.problems.push_back(fmt::format(
        "{} is {}, {}", user->origin, text::Quote(user->text), access.ExplainRefusal()));
  }
  if (around.at_admission && !around.look_up) return;

  // For a user whom Berth cannot look up, the group of the same number stands in, as in SUNK.
  const std::uint32_t uid = IdOf(*user).value();
  const PosixIds ids = known.value_or(PosixIds{uid, uid});
  resolver.Assume(Setting::kGroupId, "the group id", std::to_string(ids.group_id));
  const Given& group = *resolver.Find(Setting::kGroupId);
  const std::uint32_t gid = IdOf(group).value();
  const Job* parent = around.parent;
  if (gid == ids.group_id || std::ranges::count(ids.other_groups, gid) > 0 ||
      (parent && parent->user_id == uid && parent->group_id == gid) ||
      access.LendsGroup(gid, around)) {
    return;
  }
  findings.problems.push_back(fmt::format(
      "{} is {}, {}, or have it listed in allow.groupIds of a profile that the namespace imposes",
      group.origin, text::Quote(group.text),
      known ? fmt::format("which is not a group of user {}: use one of that user's", uid)
            : fmt::format("and Berth does not know the groups of user {}: remove it, give Berth "
                          "the site's users with the chart's value slurm.users",
                          uid)));
}

void ApplyLimits(const Config& config, const Allowed& allow, const Access& access, const Pod& pod,
                 const Surroundings& around, Resolver& resolver, Findings& findings) {
  const bool owners_unseen = around.at_admission && HasOwner(pod) && !around.sees_all_owners;
  const bool parent_unseen = !around.parent && resolver.Find(Setting::kParentJob);
  const bool sees_all = !owners_unseen && !parent_unseen;
  const std::string profile = resolver.Authority();
  const std::string berth(kAllowlistAuthority);
  const Names allowlist = AllowlistOf(config);

  for (const auto& [setting, value] : access.Defaults()) {
    if (sees_all) resolver.Assume(setting, "the namespace's default", value);
  }
  SettleIdentity(access, around, sees_all, resolver, findings);
  if (sees_all) {
    // Naming the default keeps a reservation or a change of default from choosing another.
    if ((allow.partitions || allowlist) && !around.default_partition.empty()) {
      resolver.Assume(Setting::kPartition, "the partition", around.default_partition);
    }
    if (!around.at_admission && !around.plugin_may_route) {
      resolver.Require(Setting::kPartition, allow.partitions, profile);
      resolver.Require(Setting::kPartition, allowlist, berth);
    }
    resolver.Require(Setting::kAccount, allow.accounts, profile);
  }
  if (sees_all && allow.qos) resolver.Assume(Setting::kQos, "the QOS", "normal");

  resolver.LimitIds(Setting::kUserId, allow.user_ids);
  resolver.LimitIds(Setting::kGroupId, allow.group_ids);
  resolver.LimitNames(Setting::kAccount, allow.accounts, profile);
  resolver.LimitNames(Setting::kPartition, allow.partitions, profile);
  resolver.LimitNames(Setting::kPartition, allowlist, berth);
  resolver.LimitNames(Setting::kQos, allow.qos, profile);
  resolver.LimitNames(Setting::kReservation, allow.reservations, profile);
}

}  // namespace

Settings ResolveSettings(const Config& config, const Profile& profile, const Pod& pod,
                         const Surroundings& surroundings, Findings& findings) {
  const Namespace unseen{pod.ns};
  const auto access = Access::Of(config, surroundings.ns ? *surroundings.ns : unseen);
  // Berth reads the parent as root, so nothing of a stranger's job may be told to the pod.
  if (const Job* job = surroundings.parent;
      job && !(access && access->Allows(std::to_string(job->user_id), surroundings))) {
    findings.problems.push_back(
        access ? fmt::format("annotation {} names job {}, which belongs to a user {}",
                             names::kParentJob, job->id.value, access->ExplainRefusal())
               : access.error());
    return {};
  }
  if (!access) findings.problems.push_back(access.error());
  WarnOfUnknownKeys(pod.annotations, findings);
  const Source own = Read(pod.annotations);
  for (const PodOwner& owner : surroundings.owners) WarnOfUnknownKeys(owner.annotations, findings);

  Resolver resolver(profile, findings);
  resolver.Choose(own, ReadOwners(surroundings.owners, own, findings),
                  ReadPriorityClass(config, pod), surroundings);
  CheckOtherDeniedKeys(profile, pod, findings);

  const Given* parent = resolver.Find(Setting::kParentJob);
  if (parent && !surroundings.parent && !surroundings.at_admission) {
    findings.problems.push_back(
        fmt::format("{} is {}, which is no running job", parent->origin, *parent->value));
  }
  // A value that was refused would be reported again, as missing.
  if (findings.problems.empty()) {
    ApplyLimits(config, profile.allow, *access, pod, surroundings, resolver, findings);
  }
  return resolver.Outcome();
}

void LimitGrant(const Config& config, const Profile* profile, const Job& job, Findings& findings) {
  const auto limit = [&](Setting setting, const std::string& granted, const Names& allowed,
                         std::string_view authority) {
    // A job that waits in several partitions may yet start in one that is allowed.
    const auto is_allowed = [&](const std::string& name) {
      return IsListed(setting, name, *allowed);
    };
    if (!allowed || granted.empty() || std::ranges::any_of(text::Split(granted), is_allowed))
      return;
    const std::string_view key = KeyOf(setting);
    findings.problems.push_back(fmt::format("its {} is {}, which {} does not allow",
                                            key.substr(key.find('/') + 1), text::Quote(granted),
                                            authority));
  };
  limit(Setting::kPartition, job.partition, AllowlistOf(config), kAllowlistAuthority);
  if (profile == nullptr) return;
  const std::string authority = "profile " + profile->name;
  limit(Setting::kPartition, job.partition, profile->allow.partitions, authority);
  limit(Setting::kAccount, job.account, profile->allow.accounts, authority);
  limit(Setting::kQos, job.qos, profile->allow.qos, authority);
  limit(Setting::kReservation, job.reservation, profile->allow.reservations, authority);
}

StringMap AnnotationsOfPriorityClass(const Config& config, const Pod& pod) {
  const auto found = config.priority_classes.find(pod.priority_class);
  if (found == config.priority_classes.end()) return {};
  StringMap annotations{{std::string(KeyOf(Setting::kQos)), found->second.qos},
                        {std::string(names::kNice), found->second.nice}};
  std::erase_if(annotations, [](const auto& entry) { return entry.second.empty(); });
  return annotations;
}

bool IsInherited(Setting setting) {
  using enum Setting;
  return std::ranges::count(
             std::array{kUserId, kGroupId, kAccount, kPartition, kQos, kReservation, kTimeLimit},
             setting) > 0;
}

bool HasOwner(const Pod& pod) {
  return pod.controller || pod.scheduling_group || pod.labels.contains(names::kPodGroup) ||
         pod.labels.contains(names::kLwsName);
}

void NoteConflict(const Profile& profile, std::string_view field, std::string_view given,
                  std::string_view pinned, Findings& findings) {
  const std::string conflict = fmt::format("{} is {}, but profile {} pins it to {}", field,
                                           text::Quote(given), profile.name, text::Quote(pinned));
  if (profile.reject_conflicts) {
    findings.problems.push_back(conflict + ": remove it or use that value");
  } else {
    findings.warnings.push_back(conflict + ", which overrides it");
  }
}

}  // namespace berth
