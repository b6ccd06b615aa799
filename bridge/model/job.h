#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "bridge/model/annotations.h"
#include "bridge/model/gpus.h"
#include "bridge/model/hindrance.h"
#include "bridge/model/ids.h"
#include "bridge/model/time.h"

namespace berth {

enum class PlaceholderKind { kAllocation, kBatch };

// Whom a job shares its nodes with.
enum class Sharing { kAnyone, kNobody, kUser, kMcs, kTopology };

// What a job's pods must not use more of than they were granted.
enum class Confinement { kNone, kCpu, kCpuAndMemory };

inline constexpr std::uint32_t kUnlimitedMinutes = 0xffffffff;
// Slurm's backfill keeps times in 32 bits, and hangs on a job that ends after they do.
inline constexpr std::uint32_t kMostYears = 20;
inline constexpr std::uint32_t kMostMinutes = kMostYears * 365 * 24 * 60;

// The one description of a placeholder, whichever dialect asked for it. Amounts are per node.
struct JobRequest {
  std::string name;
  std::uint32_t user_id = 0;
  std::uint32_t group_id = 0;
  std::string partition;
  std::string account;
  std::string qos;
  std::string reservation;
  std::string wckey;
  std::string constraints;
  std::string prefer;
  std::string comment;
  std::string licenses;
  std::string working_dir;
  std::string required_nodes;  // Slurm host lists, as the user wrote them.
  std::string excluded_nodes;
  std::optional<std::uint32_t> priority;
  std::int32_t nice = 0;
  std::string dependency;
  std::string begin;  // As the user wrote it; it means `not_before`.
  Time not_before;
  std::optional<std::uint32_t> time_limit_minutes;
  std::uint32_t segment = 0;
  Sharing sharing = Sharing::kAnyone;

  std::uint32_t min_nodes = 1;
  std::uint32_t max_nodes = 1;
  std::uint32_t cpus = 1;
  std::uint64_t memory_mib = 1;
  std::uint32_t gpus = 0;
  std::string gpu_type;
  std::vector<std::string> other_gres;  // Each name[:type][:count], with no gres/ prefix.
  // With no time limit given: the one that the pod's deadline or its parent's end suggests.
  std::optional<std::uint32_t> implied_minutes;
  // With no limit from either of those: one that ends before a reservation of its nodes begins.
  std::optional<std::uint32_t> cut_minutes;
  // Its pods will use the very GPUs that Slurm grants, so it may go only where they can.
  bool exact_gpus = false;
  // A device plugin will choose its pods' GPUs, so it must hold all that its nodes have.
  bool all_gpus = false;
  std::uint32_t node_gpus = 0;  // With that, once it is submitted: it goes to no node with more.
  bool external = false;        // It is for nodes with no slurmd.
  bool leaves_parent = false;   // It follows a job, and need not be on that one's nodes.
  Confinement confinement = Confinement::kNone;

  // The time limit to ask for. Empty leaves it to Slurm.
  std::optional<std::uint32_t> Minutes() const {
    if (cut_minutes) return cut_minutes;
    return time_limit_minutes ? time_limit_minutes : implied_minutes;
  }
  auto operator<=>(const JobRequest&) const = default;
};

// All that is sent to Slurm for one placeholder.
struct Submission {
  JobRequest request;
  PlaceholderKind kind = PlaceholderKind::kAllocation;
  std::string comment;                   // The user's, then Berth's mark.
  std::uint32_t tag = 0;                 // Berth's other sign; see TagOf.
  std::string excluded;                  // A host list. It replaces request.excluded_nodes.
  std::vector<std::string> environment;  // NAME=value, for the guard and the batch script.
  std::string nonce;                     // Among those; see HoldKey.
  std::vector<Submission> further;       // The other components, if the job is heterogeneous.
};

// A change to a job that waits: these settings get their values in the submission.
struct Amendment {
  Submission submission;
  std::set<names::Setting> settings;
  std::uint32_t minutes = 0;  // For the time limit, since an update cannot ask for the default.
};

// A change that Berth makes as Slurm's root. What is absent stays as it is.
struct Adjustment {
  std::optional<std::string> comment;
  std::optional<std::string> admin_comment;
  std::optional<std::uint32_t> minutes;  // The time limit.
};

enum class JobState {
  kPending,
  kRunning,
  kSuspended,
  kCompleted,
  kFailed,
  kCancelled,
  kPreempted,
  kTimedOut,
  kNodeFailed,
};

// Slurm cancels a job for these by itself.
enum class SlurmFault { kNone, kFailedStart, kPartitionGone, kDependency };

// What a job has on each of its nodes, at the least. While it is pending: what it will have.
struct NodeGrant {
  std::uint32_t cpus = 0;
  std::uint64_t memory_mib = 0;  // 0 is the whole node's, or that Slurm does not count it.
  std::uint32_t gpus = 0;
  bool operator==(const NodeGrant&) const = default;
};

// An amount over any number of nodes, in Slurm's units.
struct Tres {
  std::uint64_t cpus = 0;
  std::uint64_t memory_mib = 0;
  std::uint64_t gpus = 0;

  Tres& operator+=(const Tres& other) {
    return *this = {cpus + other.cpus, memory_mib + other.memory_mib, gpus + other.gpus};
  }
  bool operator==(const Tres&) const = default;
};

// A job as Slurm reports it.
struct Job {
  JobId id;
  JobState state = JobState::kPending;
  bool starting = false;    // Running, but nodes are booting or the Prolog runs.
  bool completing = false;  // Ended, and Slurm still holds a node for it.
  PlaceholderKind kind = PlaceholderKind::kAllocation;
  std::uint32_t user_id = 0;
  std::uint32_t group_id = 0;
  std::uint32_t node_count = 0;
  NodeGrant per_node;
  Tres total;  // What accounting charges it for. Empty until it starts, and in a reply.
  std::string account;
  std::string partition;
  std::string qos;
  std::string reservation;
  std::string comment;
  std::string admin_comment;  // Its user cannot write this one.
  // Slurm's system comment. In the reply to a submission: what the site's plugin told the user.
  std::string remark;
  std::uint32_t tag = 0;           // The session id that it was submitted with.
  std::string reason;              // Resources, Priority...; empty for None.
  std::vector<std::string> nodes;  // In Slurm's order. While completing: those still held.
  Time submitted;
  std::optional<Time> start;   // Expected, while the job is pending.
  std::optional<Time> end;     // Absent while the job runs with no time limit.
  bool has_time_limit = true;  // Its own, or its partition's.
  bool preempting = false;     // Slurm has chosen it for preemption; GraceTime is running.
  bool requeued = false;       // At least once.
  bool shares_gpus = false;    // It has shards, or MPS.
  bool external = false;       // Slurm runs nothing for it on its nodes, not even an Epilog.
  SlurmFault fault = SlurmFault::kNone;  // As far as its record shows.
  Hindrance hindrance;                   // What `reason` and `remark` mean.
  // For each of `nodes`. Only a read of the one job has these, and only while it runs.
  std::vector<std::vector<Gres>> gres;
  std::vector<bool> cores;  // Likewise: whether it has each core of each of `nodes`, in turn.
  // Slurm reports each component of a heterogeneous job as a job. The first one leads.
  JobId leader;
  std::uint32_t offset = 0;
  std::vector<Job> components;  // Only of what JoinComponents has made.

  bool IsHeterogeneous() const { return !components.empty(); }
  // An ordinary job is its own only component.
  std::span<const Job> Components() const {
    return IsHeterogeneous() ? std::span(components) : std::span(this, 1);
  }
  // That of the component with this node, or else 0.
  std::size_t OffsetOf(const std::string& node) const;
  const Job& On(const std::string& node) const { return Components()[OffsetOf(node)]; }

  bool HasHadNodes() const { return !nodes.empty() || completing; }
  bool Ended() const {
    return state > JobState::kSuspended && std::ranges::all_of(components, &Job::Ended);
  }
  bool operator==(const Job&) const = default;
};

// A heterogeneous job as one, with its leader's id. It runs only while every component does, and
// has ended only once all have. In between it has the state of the one that stopped.
Job JoinComponents(std::vector<Job> components);

}  // namespace berth
