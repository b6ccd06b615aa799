#pragma once

#include <string>
#include <vector>

#include "bridge/model/result.h"
#include "scheduler/core/allocations/order.h"

// A job's terms are the Slurm settings that all of its pods must share: user, account, partition...
namespace berth::core {

// Widens `shared` so that each of its nodes could take `member` too.
[[nodiscard]] Result<void> Accommodate(JobRequest& shared, const JobRequest& member);

// The components of a heterogeneous job each choose their own nodes, by partition, constraints and
// the like. These two deal with the rest: the settings that hold for the whole job.
[[nodiscard]] Result<void> AgreeOnWholeJob(JobRequest& shared, const JobRequest& member);
void CopyWholeJobSettings(const JobRequest& from, JobRequest& to);

// A digest of all that Accommodate compares, short enough for a mark.
std::string TermsOf(const JobRequest& shared);
// The same for each of the order's components, with the size of its members.
std::string TermsOf(const Order& order);
// A heterogeneous job's component, as its terms tell of it.
struct ShapeTerms {
  std::string terms;
  std::string size;  // As DigestOfSize has it.
};
std::vector<ShapeTerms> ShapesIn(const std::string& terms);
std::string DigestOfSize(const Part& member);
// Whether Accommodate would take `member` into a job with these terms, amounts aside.
bool AgreesToTerms(const std::string& terms, bool gang_has_gpus, const JobRequest& member);

}  // namespace berth::core
