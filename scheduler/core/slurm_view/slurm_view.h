#pragma once

#include <map>
#include <optional>
#include <string>

#include "scheduler/core/base/context.h"

namespace berth::core {

// How often jobs are listed while a placeholder is queued.
inline constexpr Duration kEagerPoll{200};

// The repeated reads of Slurm: what they last showed, how fresh that is, and whether Slurm answers.
class SlurmView {
 public:
  explicit SlurmView(Context& context) : context_(context) {}

  // The first list of jobs is judged by the pods, so polling starts once those are known.
  void StartPolling() { polling_ = true; }
  void Advance();
  std::optional<Time> NextDue() const;
  void ListJobsWithin(Duration delay);
  // Nothing but a list tells that a queued job has started. Lists come eagerly while that is likely
  // or they are cheap, which leaves out a long queue that stands still.
  void WatchQueuedJob(Time queued_since);
  void NoteQueueMoving() { queue_moved_at_ = context_.Now(); }
  void ReadClusterSoon() {
    cluster_poll_.due = std::min(cluster_poll_.due, context_.Now() + kEagerPoll);
  }

  // These two return whether Slurm answered.
  bool Handle(const JobsListed& event);
  bool Handle(const ClusterRead& event);
  void Handle(const SlurmStalled& event);

  // When the first list came. Nothing is decided before, and what follows is valid only after.
  const std::optional<Time>& RecoveredAt() const { return recovered_at_; }
  const std::optional<SlurmSettings>& Settings() const { return settings_; }
  PlaceholderKind Kind() const { return kind_; }
  // Whether it is the job's script that holds its nodes, and not the guard.
  bool ScriptHolds(const Job& job) const;
  Seconds KillWait() const;
  // No pod that Berth admits takes longer to stop.
  Seconds LongestStop() const;
  // Empty where a plugin may choose another.
  std::string CertainDefaultPartition() const;
  const std::vector<SlurmReservation>& Reservations() const { return reservations_; }
  // Null if Slurm has none of that name.
  const SlurmPartition* FindPartition(const std::string& name) const;
  // The time limit of a job that names none. `partitions` is a comma list, or empty.
  std::uint32_t DefaultMinutesIn(const std::string& partitions) const;
  // When the partition was last seen to change whose jobs it takes, or for how long; else 0.
  Ticket PartitionRulesChangedAt(const std::string& name) const;
  const std::vector<Job>& Jobs() const { return *jobs_; }
  const Job* Listed(JobId id) const;
  // The same, but for the leader of a heterogeneous job it is that job, joined.
  const Job* ListedWhole(JobId id) const;
  Ticket ListTicket() const { return list_ticket_; }
  Time ListAskedAt() const { return list_asked_at_; }
  // Empty while Slurm answers.
  const std::string& Problem() const;

 private:
  struct Poll {
    Call call;
    Time asked_at;
    Time due;
    std::string problem;  // Why the last one failed.
  };

  bool TryBegin(Poll& poll);
  void Finish(Poll& poll, const std::string& problem);
  void SetProblem(std::string& source, const std::string& problem);
  void ObserveSettings(const SlurmSettings& settings);

  Context& context_;
  bool polling_ = false;
  std::optional<Time> recovered_at_;

  Poll cluster_poll_;
  std::optional<SlurmSettings> settings_;
  std::vector<SlurmReservation> reservations_;
  std::map<std::string, Ticket> partition_rules_changed_at_;
  PlaceholderKind kind_ = PlaceholderKind::kAllocation;

  Poll job_poll_;
  JobList jobs_;
  std::map<JobId, Job> heterogeneous_;  // Among those, by their leaders.
  Ticket list_ticket_ = 0;
  Time list_asked_at_;
  Time list_is_cheap_at_;
  Time queue_moved_at_;
  Ticket list_needed_after_ = 0;  // A list that was asked for before this is followed at once.

  std::string stall_;
  std::optional<Ticket> stall_over_at_;
};

}  // namespace berth::core
