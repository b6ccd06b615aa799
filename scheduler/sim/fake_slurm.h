#pragma once

#include <map>
#include <memory>
#include <set>

#include "scheduler/core/events.h"
#include "scheduler/sim/timeline.h"

namespace berth::sim {

inline constexpr Seconds kKillWait{30};
inline constexpr std::uint32_t kNodeCpus = 4;

struct SlurmJob {
  Job job;
  Submission submission;
  std::optional<core::JobMark> mark;
  std::set<std::string> held;  // The nodes on which its resources are not free.
  bool was_ready = false;
  bool ended_by_berth = false;
  std::optional<Time> script_killed;  // KillWait cut a batch script's hold short.
};
using JobPtr = std::shared_ptr<SlurmJob>;

// A controller with four nodes, and the guard or the batch script on each.
class FakeSlurm {
 public:
  // The answer is whether the job is released, or nothing when no leader answers.
  using HoldAnswer = std::function<void(std::optional<bool>)>;

  explicit FakeSlurm(Timeline& timeline);

  JobPtr Submit(const Submission& submission);
  void End(const JobPtr& job, JobState state);
  // The answer to its submission has nobody to go to.
  void Undeliverable(const JobPtr& job);
  void Exclude(const JobPtr& job, std::vector<std::string> excluded);
  JobPtr Find(JobId id) const;
  core::JobList List() const;
  core::SlurmCluster Describe() const;
  void Drain(const std::string& node, const std::string& reason);
  void Resume(const std::string& node);
  void Fail(const std::string& node);

  const bool guarded;
  const bool has_prolog;
  std::map<JobId, JobPtr> jobs;
  std::map<JobId, JobPtr> last_with_id;  // Forgotten or not.
  std::map<std::string, SlurmNode> nodes;
  std::function<void(const SlurmJob&, HoldAnswer)> ask_hold;

 private:
  JobId NextId();
  bool HasRoom(const SlurmNode& node, const Submission& submission) const;
  void Start(const JobPtr& job);
  void SchedulePass();
  void Hold(const JobPtr& job, const std::string& node, Time heard);
  void Free(const JobPtr& job, const std::string& node);
  void ForgetLater(const JobPtr& job);

  Timeline& timeline_;
  const Seconds min_job_age_;
  const std::uint32_t max_job_id_;  // Low in some runs, so that ids are used again.
  JobId last_id_;
};

}  // namespace berth::sim
