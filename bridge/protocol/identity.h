#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bridge/protocol/mark.h"

// How Berth knows its jobs. Slurm uses ids again, and plugins and users rewrite comments, so no one
// sign is enough.
namespace berth {

// A digest of the installation and the workload, small enough for a job's session id. Neither
// scontrol nor a Lua plugin can change that field, so the tag outlives the comment.
std::uint32_t TagOf(std::string_view installation, const WorkloadKey& key);

// Of any installation.
bool HasTag(const Job& job);

// Tells one installation's jobs from all others.
class OwnJobs {
 public:
  explicit OwnJobs(std::string installation);

  // A mark that contradicts the job's tag was copied from another job, and does not count.
  std::optional<JobMark> MarkOf(const Job& job) const;
  // By its mark or by its tag. Anybody can forge both on a job of their own.
  bool Include(const Job& job) const;

 private:
  std::string installation_;
  std::uint32_t tag_;
};

// Enough to know a placeholder from a later job with the same id.
struct JobIdentity {
  enum class Basis {
    kAnswer,   // Slurm's answer to a submission. `submitted` is by Berth's clock.
    kPodMark,  // A pod's word, which is only as good as whoever made the pod.
    kRecord,   // Slurm's record of the job.
  };

  JobId id;
  std::string installation;
  WorkloadKey key;
  Basis basis = Basis::kAnswer;
  std::uint32_t owner = 0;  // Unknown from a pod's mark.
  std::optional<Time> submitted;
};

// Whether the job carries the tag, or the mark, that Berth gave it.
bool BearsSignOf(const JobIdentity& identity, const Job& job);
bool IsSameJob(const JobIdentity& identity, const Job& job);

}  // namespace berth
