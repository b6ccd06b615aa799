#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/job.h"
#include "bridge/model/posix.h"
#include "bridge/model/slurm_cluster.h"
#include "bridge/model/slurm_result.h"

namespace berth::slurm {

// Too short for a job to end, be purged, and have its id given to another.
inline constexpr Seconds kRecallTime{2};

// The controller. Calls block, for up to 10 s when it is down, and any thread may make them.
class Slurm {
 public:
  virtual ~Slurm() = default;

  // A user's calls block for as long as Slurm's rate limit throttles that user.
  //
  // Submits as the request's user. The job returned is as far as the reply describes it; it is
  // running and not `starting` only when it is certain to be ready and to have that owner.
  virtual SlurmResult<Job> Submit(const Submission& submission, std::string_view script) = 0;
  // Slurm's will-run test: the `start` and `nodes` that the job would get.
  virtual SlurmResult<Job> Test(const Submission& submission) = 0;
  // Empty when Slurm has no such job. Only here is `starting` exact, and `gres` given.
  // The id of a heterogeneous job's leader brings its components, joined.
  virtual SlurmResult<std::optional<Job>> ReadJob(JobId id) = 0;
  // Sorted by id. The very same list comes back while nothing has changed.
  virtual SlurmResult<std::shared_ptr<const std::vector<Job>>> ListJobs() = 0;
  // The job as a list showed it within kRecallTime, if one did. This makes no call.
  virtual std::optional<Job> Recall(JobId id) = 0;
  // Both succeed for a job that has already ended.
  virtual SlurmResult<void> Complete(JobId id, int exit_code) = 0;
  virtual SlurmResult<void> Cancel(JobId id) = 0;
  // These two as the job's owner, so that Slurm's and a plugin's rules on edits apply. An amendment
  // that is refused may have been made in part.
  virtual SlurmResult<void> Amend(const Job& job, const Amendment& amendment) = 0;
  virtual SlurmResult<void> Exclude(const Job& job, const std::string& host_list) = 0;
  // As root. A time limit over the MaxWall of the job's own user is refused all the same.
  virtual SlurmResult<void> Adjust(JobId id, const Adjustment& adjustment) = 0;

  // Not the controller's word, but that of the name service which Berth's credentials come from.
  virtual std::optional<PosixIds> LookUp(const PosixName& name) = 0;

  virtual SlurmResult<SlurmSettings> ReadSettings() = 0;
  // Call it after ReadSettings and before the rest, which go by what these two last said.
  virtual SlurmResult<std::vector<SlurmNode>> ListNodes() = 0;
  virtual SlurmResult<std::vector<SlurmReservation>> ListReservations() = 0;
  // Without its partitions.
  virtual SlurmResult<SlurmNode> ReadNode(const std::string& name) = 0;
  virtual SlurmResult<void> Drain(const std::string& node, const std::string& reason) = 0;
  // Lifts a drain. Unlike RESUME, it leaves a down node down.
  virtual SlurmResult<void> Undrain(const std::string& node) = 0;
  virtual SlurmResult<void> CreateNode(const ExternalNode& node) = 0;
  // Slurm refuses while the node has a job, or is in a reservation.
  virtual SlurmResult<void> DeleteNode(const std::string& node) = 0;
};

// Reads SLURM_CONF, or the configless cache. libslurm ends the process when it finds neither.
std::unique_ptr<Slurm> Open();

// The release whose headers this was built with, such as 24.11.5.
std::string BuiltFor();

// What Berth can do only with a newer libslurm than this build's, or with a plugin that it lacks.
// Call it after Open.
std::vector<SlurmFeature> FeaturesLacking();

// The controller's release as a comment, and the lines of its slurm.conf that a client needs. Call
// it in place of Open.
SlurmResult<std::string> DescribeController();

}  // namespace berth::slurm
