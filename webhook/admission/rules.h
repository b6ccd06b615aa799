#pragma once

#include <nlohmann/json_fwd.hpp>

#include "bridge/policy/resolve.h"
#include "webhook/admission/review.h"

namespace berth::admission {

bool IsBerthName(const std::string& scheduler_name, const ReviewFacts& context);
// The scheduler that a pod under this profile gets, if it named `given`.
std::string SchedulerNameUnder(const Profile& profile, const std::string& given,
                               const ReviewFacts& context);
// Absent until the scheduler has published it.
std::optional<Seconds> KillWaitOf(const ReviewFacts& context);

Surroundings SurroundingsOf(const ReviewFacts& context);

// Sets a member of `parent`, whose own path is `field`. Returns whether that changes it.
bool Pin(nlohmann::json& parent, const std::string& key, const nlohmann::json& value,
         const std::string& field, const Profile& profile, Findings& findings);

void RunAsSlurmUser(nlohmann::json& object, const Profile& profile, const ReviewFacts& context,
                    Findings& findings);
void AddSlurmVariables(nlohmann::json& object);

// Those of `defaults` that the pod's containers lack.
void AddRequests(nlohmann::json& object, const Pod& pod, Resources defaults);
// Gives a pod for Berth the requests that it lacks, and the limits that hold it to its job.
void SetResources(nlohmann::json& object, const Profile& profile, const ReviewFacts& context);

// Applies the profile and Berth's defaults to a new pod or a pod template. Doing it twice changes
// nothing more.
void MutatePod(nlohmann::json& object, const ReviewFacts& context, Findings& findings);

// Puts back the pins that an edit has changed, unless the profile rejects conflicts.
void RestorePins(nlohmann::json& object, const Pod& old, const ReviewFacts& context,
                 Findings& findings);

// For a pod that has been through every mutating webhook.
void CheckNewPod(const Pod& pod, const ReviewFacts& context, Findings& findings);
void CheckPodUpdate(const Pod& pod, const Pod& old, const ReviewFacts& context, Findings& findings);
// Judges the pods that a Job, CronJob, Deployment or StatefulSet would make. `old` may be null.
void CheckWorkload(std::string_view kind, const nlohmann::json& object, const nlohmann::json& old,
                   const ReviewFacts& context, Findings& findings);
void CheckNamespace(const nlohmann::json& object, const ReviewFacts& context, Findings& findings);

}  // namespace berth::admission
