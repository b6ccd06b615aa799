#pragma once

#include <string>

#include "bridge/model/job.h"
#include "bridge/model/result.h"

// A job's terms are the Slurm settings that all of its pods must share: user, account, partition...
namespace berth::core {

// Widens `shared` so that each of its nodes could take `member` too.
[[nodiscard]] Result<void> Accommodate(JobRequest& shared, const JobRequest& member);

// A digest of all that Accommodate compares, short enough for a mark.
std::string TermsOf(const JobRequest& shared);
// Whether Accommodate would take `member` into a job with these terms, amounts aside.
bool AgreesToTerms(const std::string& terms, bool gang_has_gpus, const JobRequest& member);

}  // namespace berth::core
