#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bridge/model/slurm_result.h"
#include "scheduler/core/actions.h"

// What the core hears of the world.
namespace berth::core {

// Time has passed.
struct Tick {};

// Every watch has delivered its first list.
struct Synced {};

// From the watch, for pods of any scheduler.
struct PodChanged {
  PodPtr pod;
};

struct PodDeleted {
  PodUid uid;
  PodPtr last;  // Null when the watch missed the deletion, and only a new list revealed it.
};

// A Node, namespace, claim, volume or storage class has changed.
struct PlacementChanged {
  std::function<void(Placement&)> apply;
};

// From a guard or a batch script, or from anybody else: it proves nothing.
struct HoldAsked {
  std::uint64_t request = 0;
  WorkloadKey key;
  JobId id;
};

struct JobSubmitted {
  WorkloadKey key;
  SlurmResult<Job> job;
};

struct JobTested {
  WorkloadKey key;
  SlurmResult<Job> job;
};

struct JobRead {
  ReadJob asked;
  SlurmResult<std::optional<Job>> job;
};

struct ParentRead {
  ReadParent asked;
  SlurmResult<std::optional<Job>> job;
};

using JobList = std::shared_ptr<const std::vector<Job>>;  // Sorted by id.

struct JobsListed {
  Ticket ticket = 0;
  SlurmResult<JobList> jobs;
};

struct SlurmCluster {
  SlurmSettings settings;
  std::vector<SlurmNode> nodes;
};

struct ClusterRead {
  Ticket ticket = 0;
  SlurmResult<SlurmCluster> cluster;
};

// A call to Slurm is overdue, and may still be answered.
struct SlurmStalled {
  std::string problem;  // Empty once none is.
};

struct JobEnded {
  JobIdentity job;
  SlurmResult<void> result;
};

struct NodesExcluded {
  ExcludeNodes asked;
  SlurmResult<void> result;
};

struct DrainChanged {
  std::string node;
  SlurmResult<SlurmNode> now;
};

struct BindAnswered : BindPod {
  Result<void> result;  // After any error the pod may be bound all the same.
  bool conflict = false;
};

struct PodExplained {
  PodUid uid;
  std::uint64_t version = 0;  // The one that the write named.
  std::string message;
  Result<PodPtr> pod;  // As it is now, whether or not the write went through; null if it is gone.
};

struct PodEvicted : EvictPod {
  Result<void> result;
};

struct OwnerRead {
  WorkloadKey key;
  Result<Owner> owner;
  bool final = false;  // The error is an answer (not found, forbidden), not an outage.
};

struct OrphanChecked {
  JobId id;
  Result<bool> in_use;
};

using Event = std::variant<Tick, Synced, PodChanged, PodDeleted, PlacementChanged, HoldAsked,
                           JobSubmitted, JobTested, JobRead, ParentRead, JobsListed, ClusterRead,
                           SlurmStalled, JobEnded, NodesExcluded, DrainChanged, BindAnswered,
                           PodExplained, PodEvicted, OwnerRead, OrphanChecked>;

}  // namespace berth::core
