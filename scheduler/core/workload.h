#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduler/core/actions.h"
#include "scheduler/core/backoff.h"

namespace berth::core {

// Why a pod waits, or why it must go.
struct Notice {
  std::string reason;
  std::string message;
  // Notices on one topic make one event, however their details change. Empty: the message.
  std::string topic;
};

// A pod that Berth is responsible for.
struct Tenant {
  enum class Stage {
    kWaiting,    // Certainly not bound.
    kBinding,    // A Binding is in flight.
    kInDoubt,    // A Binding for `offered_version` may have landed, or may yet.
    kBound,      // Its containers may be running.
    kLingering,  // Force-deleted: the object is gone, but its containers may not be.
  };

  PodPtr pod;
  Time first_seen;
  Stage stage = Stage::kWaiting;
  JobId job;               // Set from kBinding on.
  std::string slurm_node;  // Set from the time that it takes room there.
  std::string node;
  std::uint64_t offered_version = 0;
  bool deleted = false;  // The watch has nothing more to say of it.
  Time lingers_until;

  std::optional<Notice> eviction;
  bool evicting = false;
  bool evicted = false;
  Backoff eviction_backoff;
  bool stuck = false;  // It has outlasted its time, and its node is to be drained.

  bool writing = false;
  Backoff write_backoff;
  Backoff bind_backoff;
  Time volumes_due;
  std::string told_topic;
  Time told_at;
  bool warned = false;

  bool MayRun() const { return stage != Stage::kWaiting; }
};

// A Slurm job that Berth is responsible for.
struct Placeholder {
  enum class Phase {
    kUnconfirmed,  // Known only from a pod's mark.
    kQueued,
    kStarting,   // It has nodes, but is not known to be ready.
    kReady,      // Pods may be bound to it.
    kRevoked,    // Slurm has taken it back, and its pods must go.
    kReleasing,  // Berth is ending it.
  };

  JobIdentity identity;
  Phase phase = Phase::kUnconfirmed;
  Ticket changed_at = 0;  // Reads asked for before this cannot tell that the job is pending again.
  Job job;                // As last seen.
  bool gone = false;      // Slurm no longer knows it.
  bool unlisted = false;  // The last list lacked it, and no read has found it since.
  bool adopted = false;   // The answer to its submission never came to this Berth.

  std::optional<JobRequest> request;  // Absent when it was found with pods already on it.
  std::set<PodUid> planned_for;
  std::vector<std::string> excluded;
  std::vector<std::string> within;
  bool excluded_unknown = false;  // An earlier Berth set them.
  std::string exclusion_summary;
  std::optional<PodUid> expected;  // Under this name Placement counts it as unsettled.

  Time since;  // When it was submitted, or later got its nodes.
  Time ready_since;
  Ticket granted_at = 0;
  bool awaits_listing = false;
  std::size_t call_ins = 0;  // Batch scripts that have said that they are running.
  bool served = false;
  int exit_code = 0;
  Time held_until;  // A member may have been force-deleted while Berth was away.
  JobId parent;
  bool parent_ended = false;
  Notice revocation;
  Time drain_at;

  bool look_wanted = false;
  bool looking = false;
  Backoff look_backoff;
  bool calling = false;  // EndJob or ExcludeNodes is in flight.
  Backoff call_backoff;
  bool warned_of_preemption = false;
  bool warned_of_time_limit = false;

  bool Live() const { return phase < Phase::kRevoked; }
};

// A lone pod or a gang, with its placeholders: at most one live, and any that are on their way out.
struct Workload {
  enum class Intake {
    kIdle,
    kSubmitting,
    kVerifying,  // A submission got no answer; job lists will tell whether it took.
    kObserved,   // Observe mode has had its say.
  };

  WorkloadKey key;
  std::string pod_name;  // Of its first pod, for the log.
  std::map<PodUid, Tenant> tenants;
  std::map<JobId, Placeholder> placeholders;
  std::optional<Notice> notice;  // For all of its waiting pods.
  std::optional<Time> wake_at;

  Intake intake = Intake::kIdle;
  Backoff backoff;
  std::unique_ptr<Placeholder> submitted;  // While kSubmitting: all but the job.
  Ticket verify_after = 0;
  int listings_to_verify = 0;
  bool in_line = false;

  std::optional<Result<Owner>> owner;
  bool reading_owner = false;
  std::optional<std::optional<Job>> parent;  // Read, and then found or not.
  bool reading_parent = false;

  Placeholder* LivePlaceholder() {
    for (auto& [id, placeholder] : placeholders) {
      if (placeholder.Live()) return &placeholder;
    }
    return nullptr;
  }
  std::size_t Spread() const { return std::hash<WorkloadKey>()(key); }
};

}  // namespace berth::core
