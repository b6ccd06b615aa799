#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/grace_period.h"
#include "bridge/policy/text.h"
#include "webhook/admission/rules.h"

namespace berth::admission {
namespace {

using nlohmann::json;

// The API server has filled this in by now, so it reads as "not given".
constexpr std::string_view kDefaultScheduler = "default-scheduler";

constexpr Seconds kSlurmDefaultKillWait{30};

void SetLabels(json& object, const Pod& pod, const Profile& profile, Findings& findings) {
  for (const auto& [key, value] : LabelsOf(profile)) {
    const std::string_view given = ValueOf(pod.labels, key);
    object["metadata"]["labels"][key] = value;
    if (given.empty() || given == value) continue;
    if (key == names::kProfile) {
      findings.warnings.push_back(fmt::format(
          "label {} is {}, but the namespace imposes profile {}", key, text::Quote(given), value));
    } else {
      NoteConflict(profile, "label " + key, given, value, findings);
    }
  }
}

void SetSchedulerName(json& object, Pod& pod, const Profile& profile, const ReviewFacts& context,
                      Findings& findings) {
  const std::string name = SchedulerNameUnder(profile, pod.scheduler_name, context);
  if (name == pod.scheduler_name) return;
  if (!pod.scheduler_name.empty() && pod.scheduler_name != kDefaultScheduler) {
    NoteConflict(profile, "spec.schedulerName", pod.scheduler_name, name, findings);
  }
  object["spec"]["schedulerName"] = pod.scheduler_name = name;
}

void SetGracePeriod(json& object, const Pod& pod, const Profile& profile,
                    const ReviewFacts& context, Findings& findings) {
  Seconds period = profile.grace_period.value_or(pod.grace_period);
  const Seconds kill_wait = KillWaitOf(context).value_or(kSlurmDefaultKillWait);
  const auto longest = LoweredGracePeriod(context.config, &profile, kill_wait);
  const bool lowered =
      longest && period == kDefaultGracePeriod && IsBerthName(pod.scheduler_name, context);
  if (lowered) period = *longest;
  if (period == pod.grace_period) return;

  object["spec"]["terminationGracePeriodSeconds"] = period.count();
  if (pod.grace_period != kDefaultGracePeriod) {
    NoteConflict(profile, "terminationGracePeriodSeconds", std::to_string(pod.grace_period.count()),
                 std::to_string(period.count()), findings);
  } else if (lowered) {
    findings.warnings.push_back(
        fmt::format("terminationGracePeriodSeconds is lowered from 30 to {}, the longest that "
                    "Slurm's KillWait of {} s allows",
                    period.count(), kill_wait.count()));
  }
}

// A restore from a backup, or `kubectl debug --copy-to`, brings what the original's Binding wrote.
void DropAnnotationsOfOriginal(json& object, Pod& pod) {
  for (const std::string_view key : names::kWrittenByBinding) {
    if (pod.annotations.erase(std::string(key)) > 0) object["metadata"]["annotations"].erase(key);
  }
}

// The API server has derived fields from the classes that the pod named. It derives them again
// after a webhook's change, and refuses a pod whose old ones disagree.
void PinSpec(json& spec, const Profile& profile, Findings& findings) {
  if (!profile.runtime_class.empty() &&
      Pin(spec, "runtimeClassName", profile.runtime_class, "spec.", profile, findings)) {
    spec.erase("overhead");
  }
  if (!profile.priority_class.empty() &&
      Pin(spec, "priorityClassName", profile.priority_class, "spec.", profile, findings)) {
    spec.erase("priority");
    spec.erase("preemptionPolicy");
  }
  for (const auto& [key, value] : profile.node_selector) {
    Pin(spec["nodeSelector"], key, value, "spec.nodeSelector ", profile, findings);
  }
  if (profile.affinity.empty()) return;
  const json affinity = json::parse(profile.affinity);
  for (auto part = affinity.begin(); part != affinity.end(); ++part) {
    Pin(spec["affinity"], part.key(), part.value(), "spec.affinity.", profile, findings);
  }
}

// The pod's keys that mean the same as `key`.
std::vector<std::string> SpellingsIn(const StringMap& annotations, const std::string& key) {
  std::vector<std::string> found;
  if (annotations.contains(key)) found.push_back(key);
  const auto setting = SettingOf(key);
  for (const auto& spelling : names::kSpellings) {
    if (spelling.setting == setting && spelling.key != key && annotations.contains(spelling.key)) {
      found.emplace_back(spelling.key);
    }
  }
  return found;
}

void PinAnnotations(json& object, const Pod& pod, const Profile& profile, Findings& findings) {
  for (const auto& [key, value] : profile.pinned) {
    json& annotations = object["metadata"]["annotations"];
    annotations[key] = value;
    for (const std::string& spelling : SpellingsIn(pod.annotations, key)) {
      if (!profile.pinned.contains(spelling)) annotations.erase(spelling);
      const std::string& given = pod.annotations.at(spelling);
      const bool agrees = SettingOf(key)
                              ? CanonicalValue(spelling, given) == CanonicalValue(key, value)
                              : given == value;
      if (agrees || text::Trim(given).empty()) continue;
      NoteConflict(profile, "annotation " + spelling, given, value, findings);
    }
  }
}

void AddDefaultAnnotations(json& object, const Pod& pod, const Profile& profile,
                           const Config& config) {
  const StringMap of_class = AnnotationsOfPriorityClass(config, pod);
  const bool has_parent = !text::Trim(ValueOf(pod.annotations, names::kParentJob)).empty();
  for (const auto& [key, value] : profile.default_annotations) {
    // On the pod, a default would hide what its owners or its class give. The scheduler applies
    // those.
    const auto setting = SettingOf(key);
    if (setting && (HasOwner(pod) || (has_parent && IsInherited(*setting)))) continue;
    if (!SpellingsIn(of_class, key).empty()) continue;
    const auto given = SpellingsIn(pod.annotations, key);
    if (SpellingsIn(profile.pinned, key).empty() &&
        std::all_of(given.begin(), given.end(), [&](const std::string& spelling) {
          return text::Trim(pod.annotations.at(spelling)).empty();
        })) {
      object["metadata"]["annotations"][key] = value;
    }
  }
}

void AddTolerations(json& object, Pod& pod, const std::vector<Toleration>& tolerations) {
  for (const Toleration& wanted : tolerations) {
    if (std::count(pod.tolerations.begin(), pod.tolerations.end(), wanted) > 0) continue;
    pod.tolerations.Add(wanted);
    json entry;
    if (!wanted.key.empty()) entry["key"] = wanted.key;
    if (!wanted.op.empty()) entry["operator"] = wanted.op;
    if (!wanted.value.empty()) entry["value"] = wanted.value;
    if (!wanted.effect.empty()) entry["effect"] = wanted.effect;
    object["spec"]["tolerations"].push_back(entry);
  }
}

}  // namespace

bool Pin(json& parent, const std::string& key, const json& value, const std::string& field,
         const Profile& profile, Findings& findings) {
  const auto shown = [](const json& it) {
    return it.is_string() ? kube::TextOf(it) : kube::DumpJson(it);
  };
  const json given = std::exchange(parent[key], value);
  if (!given.is_null() && given != value) {
    NoteConflict(profile, field + key, shown(given), shown(value), findings);
  }
  return given != value;
}

bool IsBerthName(const std::string& scheduler_name, const ReviewFacts& context) {
  return text::Contains(context.config.scheduler.names, scheduler_name) ||
         text::Contains(context.scheduler.names, scheduler_name);
}

std::string SchedulerNameUnder(const Profile& profile, const std::string& given,
                               const ReviewFacts& context) {
  if (!profile.scheduler_name.empty()) return profile.scheduler_name;
  if (IsBerthName(given, context)) return given;
  // The scheduler's flags override its configuration.
  const auto& live = context.scheduler.names;
  return live.empty() ? context.config.scheduler.names.front() : live.front();
}

std::optional<Seconds> KillWaitOf(const ReviewFacts& context) {
  return context.scheduler.kill_wait ? context.scheduler.kill_wait : context.config.slurm.kill_wait;
}

void RestorePins(json& object, const Pod& old, const ReviewFacts& context, Findings& findings) {
  const Profile* profile = ProfileOf(context.config, old.labels, nullptr).value_or(nullptr);
  if (profile == nullptr || profile->reject_conflicts) return;
  const auto restore = [&](const char* field, const StringMap& pins, const StringMap& before) {
    for (const auto& [key, value] : pins) {
      const std::string given = kube::TextOf(kube::Field(object, "metadata", field, key.c_str()));
      if (ValueOf(before, key) != value || given == value) continue;
      object["metadata"][field][key] = value;
      NoteConflict(*profile, key, given, value, findings);
    }
  };
  restore("labels", LabelsOf(*profile), old.labels);
  restore("annotations", profile->pinned, old.annotations);
}

void MutatePod(json& object, const ReviewFacts& context, Findings& findings) {
  Pod pod = kube::DecodePod(object);
  const auto chosen = ProfileOf(context.config, pod.labels, &context.ns.labels);
  if (!chosen) {
    findings.problems.push_back(chosen.error());
    return;
  }
  if (!*chosen && !IsBerthName(pod.scheduler_name, context)) return;

  DropAnnotationsOfOriginal(object, pod);
  static const Profile kNoProfile;
  const Profile& profile = *chosen ? **chosen : kNoProfile;
  if (*chosen) {
    SetLabels(object, pod, profile, findings);
    SetSchedulerName(object, pod, profile, context, findings);
    PinSpec(object["spec"], profile, findings);
    PinAnnotations(object, pod, profile, findings);
    if (!profile.priority_class.empty()) pod.priority_class = profile.priority_class;
    AddDefaultAnnotations(object, pod, profile, context.config);
    AddTolerations(object, pod, profile.tolerations);
  }
  SetGracePeriod(object, pod, profile, context, findings);
  if (!IsBerthName(pod.scheduler_name, context))
    return AddRequests(object, pod, profile.default_requests);
  AddTolerations(object, pod, context.config.tolerations);
  if (profile.runs_as_slurm_user) RunAsSlurmUser(object, profile, context, findings);
  if (profile.gives_slurm_variables) AddSlurmVariables(object);
  SetResources(object, profile, context);
}

}  // namespace berth::admission
