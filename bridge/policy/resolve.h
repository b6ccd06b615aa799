#pragma once

#include <map>
#include <string>
#include <vector>

#include "bridge/policy/plan.h"
#include "bridge/policy/settings.h"

namespace berth {

struct Findings {
  std::vector<std::string> problems;
  std::vector<std::string> warnings;
};

// Canonical values. What is unset is absent.
using Settings = std::map<Setting, std::string>;

// Settles each setting, from the first of these that gives it: the profile's pins, the parent job,
// the pod, its owners, its PriorityClass, the parent's QOS and reservation, the profile's defaults,
// the namespace's. Then holds the outcome to the namespace's users and to the limits.
Settings ResolveSettings(const Config& config, const Profile& profile, const Pod& pod,
                         const Surroundings& surroundings, Findings& findings);

// Holds a job to the profile's lists, if there is a profile, and to partitionAllowlist.
void LimitGrant(const Config& config, const Profile* profile, const Job& job, Findings& findings);

// Those that the pod's PriorityClass stands for.
StringMap AnnotationsOfPriorityClass(const Config& config, const Pod& pod);

// Whether a parent job hands this setting down, in place of a default.
bool IsInherited(Setting setting);

// Whether another object may give the pod annotations.
bool HasOwner(const Pod& pod);

// Notes that a client's value met the profile's: a warning, or under `onConflict: reject` a
// problem.
void NoteConflict(const Profile& profile, std::string_view field, std::string_view given,
                  std::string_view pinned, Findings& findings);

}  // namespace berth
