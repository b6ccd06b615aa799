#include "bridge/policy/resolve.h"

#include <fmt/core.h>

#include <algorithm>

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

Source ReadOwningJob(const StringMap& annotations, const Source& pod, Findings& findings) {
  Source source = Read(annotations, "the Job's ");
  for (const Setting setting : {Setting::kGang, Setting::kSegment, Setting::kParentJob}) {
    if (source.erase(setting) == 0 || pod.contains(setting)) continue;
    findings.warnings.push_back(
        fmt::format("annotation {} has no effect on the Job itself: move it to the pod template",
                    KeyOf(setting)));
  }
  return source;
}

Source ReadParent(const Job& parent) {
  Source source;
  const auto inherit = [&](Setting setting, std::string_view what, const std::string& value) {
    if (value.empty()) return;
    source[setting].push_back({fmt::format("the {} of parent job {}", what, parent.id.value), value,
                               CanonicalValue(KeyOf(setting), value)});
  };
  inherit(Setting::kUserId, "user", std::to_string(parent.user_id));
  inherit(Setting::kGroupId, "group", std::to_string(parent.group_id));
  inherit(Setting::kAccount, "account", parent.account);
  inherit(Setting::kPartition, "partition", parent.partition);
  return source;
}

void WarnOfUnknownKeys(const StringMap& annotations, Findings& findings) {
  constexpr std::size_t kMostWarnings = 10;
  for (const auto& [key, value] : annotations) {
    if (findings.warnings.size() >= kMostWarnings) return;
    if (key == names::kProfile) {
      findings.warnings.push_back(key + " has no effect as an annotation: make it a label");
    } else if (const auto intended = IntendedKey(key)) {
      findings.warnings.push_back(fmt::format("unknown annotation {} is ignored: did you mean {}?",
                                              text::Quote(key), *intended));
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

  void Choose(Source pod, Source job, const Source& parent) {
    Source client = std::move(pod);
    client.merge(job);
    for (const auto& [setting, inherited] : parent) {
      for (const Given& own : client[setting]) {
        if (own.value == inherited[0].value || IsProfilesOwn(setting, own)) continue;
        findings_.warnings.push_back(fmt::format("{} is ignored: the pod takes {}, {}", own.origin,
                                                 inherited[0].origin, inherited[0].text));
      }
      client[setting] = inherited;
    }
    for (const auto& [setting, givens] : client) Take(setting, givens);
    for (const auto& [setting, pin] : pins_) chosen_.insert_or_assign(setting, pin[0]);
    for (const auto& [setting, fallback] : defaults_) chosen_.emplace(setting, fallback[0]);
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
    if (!given || Allows(allowed, text::ParseWhole(*given->value, kMostId).value())) return;
    std::vector<std::string> ranges;
    for (const IdRange range : *allowed) ranges.push_back(FormatIdRange(range));
    Refuse(*given, Authority(), ranges);
  }

  void LimitNames(Setting setting, const Names& allowed, const std::string& authority) {
    const Given* given = Find(setting);
    if (!given || !allowed) return;
    const bool any_case = setting == Setting::kAccount || setting == Setting::kQos;
    const auto is_allowed = [&](const std::string& name) {
      return std::any_of(allowed->begin(), allowed->end(), [&](const std::string& entry) {
        return name == (any_case ? text::Lower(entry) : entry);
      });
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

void ApplyLimits(const Config& config, const Allowed& allow, const Pod& pod,
                 const Surroundings& around, Resolver& resolver) {
  const bool job_unseen = around.at_admission && BelongsToJob(pod) && !around.job_annotations;
  const bool parent_unseen = !around.parent && resolver.Find(Setting::kParentJob);
  const std::string profile = resolver.Authority();
  const std::string berth = "Berth's partitionAllowlist";
  const Names allowlist =
      config.partition_allowlist.empty() ? Names() : Names(config.partition_allowlist);

  if (!job_unseen && !parent_unseen) {
    resolver.Assume(Setting::kUserId, "the user id", "0");
    resolver.Assume(Setting::kGroupId, "the group id", *resolver.Find(Setting::kUserId)->value);
    // Naming the default keeps a reservation or a change of default from choosing another.
    if ((allow.partitions || allowlist) && !around.default_partition.empty()) {
      resolver.Assume(Setting::kPartition, "the partition", around.default_partition);
    }
    if (!around.at_admission) {
      resolver.Require(Setting::kPartition, allow.partitions, profile);
      resolver.Require(Setting::kPartition, allowlist, berth);
    }
    resolver.Require(Setting::kAccount, allow.accounts, profile);
  }
  if (!job_unseen && allow.qos) resolver.Assume(Setting::kQos, "the QOS", "normal");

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
  WarnOfUnknownKeys(pod.annotations, findings);
  const Source own = Read(pod.annotations);
  Source job;
  if (surroundings.job_annotations) {
    WarnOfUnknownKeys(*surroundings.job_annotations, findings);
    job = ReadOwningJob(*surroundings.job_annotations, own, findings);
  }
  Resolver resolver(profile, findings);
  resolver.Choose(own, std::move(job),
                  surroundings.parent ? ReadParent(*surroundings.parent) : Source());
  CheckOtherDeniedKeys(profile, pod, findings);

  const Given* parent = resolver.Find(Setting::kParentJob);
  if (parent && !surroundings.parent && !surroundings.at_admission) {
    findings.problems.push_back(
        fmt::format("{} is {}, which is no running job", parent->origin, *parent->value));
  }
  // A value that was refused would be reported again, as missing.
  if (findings.problems.empty()) ApplyLimits(config, profile.allow, pod, surroundings, resolver);
  return resolver.Outcome();
}

bool IsInherited(Setting setting) {
  return setting == Setting::kUserId || setting == Setting::kGroupId ||
         setting == Setting::kAccount || setting == Setting::kPartition;
}

bool BelongsToJob(const Pod& pod) {
  return pod.controller && pod.controller->kind == "Job" &&
         pod.controller->api_version == "batch/v1";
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
