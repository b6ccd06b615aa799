#pragma once

#include <string>
#include <vector>

#include "bridge/policy/plan.h"
#include "bridge/slurm/slurm.h"

namespace berth::doctor {

// The smallest placeholder in one partition or under one profile.
struct Trial {
  std::string subject;
  Result<JobRequest> request;
  Result<Time> start;  // What Slurm's will-run test said.
};

using LookUp = decltype(Surroundings::look_up);

// For a pod that doctor makes up, and that no webhook has seen.
void UnpinSpec(Profile& profile);

// `user` is a uid or a name. A profile that does not allow it is tried as a user that it does.
std::vector<Trial> PlanTrials(const Config& config, const SlurmSettings& settings,
                              const std::string& user, const LookUp& look_up);
// The test makes no job.
std::vector<Trial> RunTrials(const Config& config, const SlurmSettings& settings,
                             const std::vector<SlurmNode>& nodes, const std::string& user,
                             slurm::Slurm& slurm);

}  // namespace berth::doctor
