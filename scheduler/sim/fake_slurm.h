#pragma once

#include <map>
#include <memory>
#include <set>

#include "scheduler/core/base/events.h"
#include "scheduler/sim/site.h"

namespace berth::sim {

// The indexes of GPUs or cores.
using UnitsByNode = std::map<std::string, std::vector<std::uint32_t>>;

// A job's record, and the truth about it that the record does not keep.
struct SlurmJob {
  Job job;
  Submission submission;
  std::optional<JobMark> mark;       // As it was submitted.
  std::vector<std::string> granted;  // Every node that it has had.
  std::set<std::string> held;        // The nodes on which its resources are not free.
  UnitsByNode gpus;
  UnitsByNode cores;
  WorkloadKey held_for;  // What its guard or its script asks about, if that is Berth's.
  bool is_forgotten = false;
  bool was_ready = false;
  bool ended_by_berth = false;
  bool comment_was_rewritten = false;
  bool failed_to_start = false;
  bool had_a_binding_refused = false;
  int exit_code = 0;
  std::optional<Time> taken_back;     // It ended, was suspended or was shrunk.
  std::optional<Time> freed_unheld;   // Slurm freed a node of it without waiting for any hold.
  std::optional<Time> script_killed;  // That was because KillWait cut a batch script's hold short.
  std::vector<std::weak_ptr<SlurmJob>> whole;  // The components of its job, itself among them.

  std::vector<std::shared_ptr<SlurmJob>> Components() const;
  bool IsOneWith(const SlurmJob& other) const {
    return whole.front().lock() == other.whole.front().lock();
  }
  // The guard does so for any other job.
  bool HoldsByScript() const { return !Variable("SPANK_BERTH_START").empty(); }
  std::string Variable(const std::string& name) const;
  // Whether its guard would believe a release that came with this proof.
  bool IsReleasedBy(const std::string& proof) const;
};
using JobPtr = std::shared_ptr<SlurmJob>;

// A controller with four nodes, and the guard or the batch script on each.
class FakeSlurm {
 public:
  // The answer is whether the job is released, or nothing when no leader answers.
  using HoldAnswer = std::function<void(std::optional<bool>)>;

  FakeSlurm(Timeline& timeline, const Site& site);

  SlurmResult<void> Judge(const Submission& submission, bool only_test);
  JobPtr Submit(const Submission& submission);
  void End(const JobPtr& job, JobState state);
  // Preempts it after a partition's GraceTime.
  void GiveNotice(const JobPtr& job, Seconds grace_time);
  // Its Prolog fails. Slurm cancels it, and may or may not record why.
  void FailStart(const JobPtr& job);
  void Suspend(const JobPtr& job);
  void Requeue(const JobPtr& job);
  // As when another component fails to start. Slurm does not count it as a requeue.
  void PutBack(const JobPtr& job);
  // For maintenance.
  void Reserve(std::vector<std::string> reserved, Time start, Time end);
  void EndReservations();
  bool IsReserved(const std::string& node, std::optional<std::uint32_t> minutes) const;
  // As `scontrol update NodeList=` does.
  void Shrink(const JobPtr& job, const std::string& node);
  // The answer to its submission has nobody to go to.
  void Undeliverable(const JobPtr& job);
  void Amend(const JobPtr& job, const Amendment& amendment);
  void Adjust(const JobPtr& job, const Adjustment& adjustment);
  void Exclude(const JobPtr& job, const std::string& host_list);
  JobPtr Find(JobId id) const;
  Job Read(const SlurmJob& job) const;
  Job ReadInDetail(const SlurmJob& job) const;
  core::JobList List() const;
  SlurmSettings Settings() const;
  SlurmResult<void> CreateNode(const ExternalNode& node);
  SlurmResult<void> DeleteNode(const std::string& node);
  SlurmResult<SlurmNode> ReadNode(const std::string& name) const;
  void Drain(const std::string& node, const std::string& reason);
  void Undrain(const std::string& node);
  // An operator's: it clears `down` too.
  void Resume(const std::string& node);
  void Fail(const std::string& node);

  std::map<JobId, JobPtr> jobs;
  std::vector<JobPtr> history;  // Forgotten or not, oldest first.
  std::map<std::string, SlurmNode> nodes;
  std::vector<SlurmPartition> partitions;
  std::vector<SlurmReservation> reservations;
  std::map<std::string, Time> resumed_at;
  std::set<std::string> ever_maintained;  // Drained by an operator, or reserved.
  // Whether a pod waits for the job of that id. Nothing could tell it from a new job with its id.
  std::function<bool(JobId)> is_awaited = [](JobId) { return false; };
  std::function<void(const SlurmJob&, const std::string& started_on, HoldAnswer)> ask_hold;
  std::function<void(SlurmSettings&)> reconfigure;  // What a test has changed in slurm.conf.
  std::function<void(Job&)> job_submit;             // The site's plugin, if it has one.
  // Slurm's words if it refuses the request, else nothing.
  std::function<std::string(const JobRequest&, bool only_test)> refusal;
  // The reason why a limit keeps the job from starting, else nothing.
  std::function<std::string(const Job&)> limit;
  int refused_submissions = 0;  // Each may leave a FAILED job.

 private:
  JobId NextId();
  bool MayUse(const SlurmNode& node, const SlurmJob& job) const;
  JobPtr Record(const Submission& submission);
  std::vector<std::string> ChooseNodes(const SlurmJob& job,
                                       const std::set<std::string>& used) const;
  void SetTimeLimit(const JobPtr& job, std::uint32_t minutes);
  void NoteTakenBack(const SlurmJob& job);
  void EndWithLeader(const SlurmJob& leader);
  void BeginHolds(const JobPtr& job);
  bool HasRoom(const SlurmNode& node, const SlurmJob& job) const;
  std::vector<std::uint32_t> FindFree(const std::string& node, UnitsByNode SlurmJob::* units,
                                      std::uint32_t all, std::uint32_t count) const;
  void Start(const JobPtr& leader);
  void Launch(const JobPtr& job, const std::vector<std::string>& chosen);
  void SayStarted(const JobPtr& job, const std::string& node);
  void SchedulePass();
  void Hold(const JobPtr& job, const std::string& node, Time heard);
  void Free(const JobPtr& job, const std::string& node);
  void ForgetLater(const JobPtr& job);

  Timeline& timeline_;
  const Site& site_;
  JobId last_id_;
};

}  // namespace berth::sim
