#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "scheduler/core/events.h"
#include "scheduler/core/workload.h"

namespace berth::core {

// How long after its grace period a force-deleted pod may still run: the kubelet learns late.
inline constexpr Seconds kForceDeleteMargin{10};

// How often jobs are listed while a placeholder is queued.
inline constexpr Duration kEagerPoll{200};

// A job with Berth's mark that no workload has claimed.
struct Orphan {
  JobMark mark;
  Job job;
  bool inherited = false;  // It was there when this Berth started.
  // Its pod may have been force-deleted, or be out of sight. Cleared by a live read.
  bool may_have_pod = false;
  Time due;
  int passes = 0;
  bool spared = false;  // It has been checked and left; only regular passes look at it again.
  bool checking = false;
  bool ending = false;  // It stays so after a failure, which may have ended it all the same.
  bool end_failed = false;
};

// A Slurm node, and Berth's claim on its drain flag.
struct NodeState {
  SlurmNode node;
  std::map<PodUid, JobId> stuck;
  std::optional<JobId> drained_for;  // The job in its drain reason, when known to be ours.
  Ticket changed_at = 0;             // Reads asked for before this predate our last write.
  Ticket drain_seen_at = 0;
  bool calling = false;
  Backoff backoff;
};

// A read of Slurm that repeats.
struct Poll {
  bool asking = false;
  Time asked_at;
  Time due;
  Backoff backoff;
  std::string problem;  // Why the last one failed.
};

// Goes round the workloads that wait on Placement, a few at a time.
struct Review {
  std::set<WorkloadKey> waiting;
  std::vector<WorkloadKey> round;
  std::uint64_t generation = 0;
  Time began;
  Time due;
};

// All that the core knows. Each file beside this one advances one part of it.
struct State {
  State(const Config& settings, std::string id)
      : config(settings), installation(std::move(id)), placement(settings) {}

  const Config& config;
  const std::string installation;
  Placement placement;

  Time now;
  std::vector<Action> actions;
  Ticket last_ticket = 0;

  bool synced = false;
  std::optional<Time> recovered_at;  // Nothing is decided until both sides have been read.

  std::map<WorkloadKey, Workload> workloads;
  std::unordered_map<PodUid, WorkloadKey> workload_of;
  std::unordered_map<PodUid, std::uint64_t> departed;  // The last version seen of former tenants.
  std::unordered_map<PodUid, JobId> foreign_jobs;      // Of pods that other Slurm schedulers bound.
  std::deque<WorkloadKey> dirty;
  std::set<std::pair<Time, WorkloadKey>> timers;

  int submitting = 0;
  int unsettled = 0;
  std::deque<WorkloadKey> line;       // For a turn to submit.
  std::deque<WorkloadKey> contended;  // For unsettled placeholders to land.
  Review review;

  std::optional<SlurmSettings> settings;
  PlaceholderKind kind = PlaceholderKind::kAllocation;
  Time published_at;
  std::map<std::string, NodeState> nodes;
  std::map<std::string, std::pair<std::string, Time>> node_conditions;  // As last written.
  Poll cluster_poll;

  JobList jobs;
  Ticket jobs_ticket = 0;
  Poll job_poll;
  bool list_again = false;
  std::string stall;  // See SlurmStalled.
  std::optional<Ticket> stall_over_at;

  std::map<JobId, Orphan> orphans;
  std::multimap<WorkloadKey, JobId> orphans_by_key;
  std::map<JobId, Ticket> just_ended;  // Older lists still show these as running.
  Time sweep_at;
  Time regular_sweep_at;

  Ticket NextTicket() { return ++last_ticket; }
  Workload* Find(const WorkloadKey& key);
  Placeholder* Find(const WorkloadKey& key, JobId id);
  Tenant* Find(const PodUid& uid);
  const Job* Listed(JobId id) const;
  // The mark on the job, if it is this installation's.
  std::optional<JobMark> OwnMark(const Job& job) const;
  Seconds KillWait() const;
  const std::string& SlurmProblem() const;

  // Has the workload reconciled before this step ends.
  void Touch(const WorkloadKey& key);
  void TouchAll();
  // Whether `time` has come. If not, the workload is reconciled when it does.
  bool Due(Workload& workload, Time time);
  void ListJobsWithin(Duration delay);

  void Report(LogLevel level, std::string_view what, LogFields fields);
  // A decision about a workload. Names its first pod, and `job` unless that is 0.
  void Report(std::string_view what, const Workload& workload, JobId job, LogFields fields = {});
};

}  // namespace berth::core
