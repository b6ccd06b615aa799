#pragma once

#include "bridge/policy/resolve.h"

// What a profile can make of a pod's Slurm user inside its containers.
namespace berth {

// Under runAsSlurmUser, refuses a pod that would have any other ids.
void CheckRunsAsUser(const Profile& profile, const Pod& pod, const Surroundings& around,
                     const JobRequest& request, Findings& findings);

// Under slurmVariables: the user's name, or the uid if Berth knows none. Otherwise empty.
std::string LoginToTell(const Profile& profile, const Surroundings& around,
                        const JobRequest& request);

}  // namespace berth
