#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bridge/model/api_result.h"
#include "bridge/model/slurm_result.h"
#include "bridge/protocol/hold_path.h"
#include "scheduler/core/base/actions.h"

// What the core hears of the world. Events are plain data, so that a run can be replayed.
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

// What only placement needs. A pod here is out of Berth's scope: it takes room, and no more.
struct ObjectChanged {
  std::variant<Node, Namespace, Claim, Volume, StorageClass, DeviceClass, DeviceTaintRule,
               ResourceSlice, ResourceClaim, PodPtr>
      object;
};

struct ObjectDeleted {
  enum class Kind {
    kNode,
    kNamespace,
    kClaim,
    kVolume,
    kStorageClass,
    kDeviceClass,
    kDeviceTaintRule,
    kResourceSlice,
    kResourceClaim,
    kPod
  };
  Kind kind = Kind::kNode;
  std::string name;  // For either kind of claim, NAMESPACE/NAME; for a pod, its uid.
};

// From a guard or a batch script, or from anybody else.
struct HoldAsked {
  std::uint64_t request = 0;
  WorkloadKey key;
  JobId id;
  HoldQuery query;  // For a script that has started, "released" means: say it no more.
};

struct JobSubmitted {
  AllocationId allocation;
  SlurmResult<Job> job;
};

struct JobTested {
  AllocationId allocation;
  SlurmResult<Job> job;
};

struct JobRetested {
  WorkloadKey key;
  SlurmResult<Job> job;
};
struct NameLookedUp {
  PosixName name;
  std::optional<PosixIds> ids;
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
  std::vector<SlurmReservation> reservations;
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
  AllocationId allocation;
  SlurmResult<void> result;
};

struct LoanMarked {
  WorkloadKey key;
  SlurmResult<void> result;
};

struct JobExtended {
  WorkloadKey key;
  SlurmResult<void> result;
};

struct JobAmended {
  AllocationId allocation;
  std::vector<std::string> excluded;  // The host lists that went with it.
  SlurmResult<void> result;
  bool takes_new_job = false;  // Slurm refused the change, and would take a new job that has it.
};

struct NodesExcluded {
  ExcludeNodes asked;
  SlurmResult<void> result;
};

struct DrainChanged {
  std::string node;
  SlurmResult<SlurmNode> now;
};

struct NodeWritten {
  std::string node;
  SlurmResult<void> result;
};

struct BindAnswered {
  BindPod asked;
  ApiResult<void> result;
};

struct PodExplained {
  ExplainPod asked;
  ApiResult<void> result;
  PodPtr now;  // Whether or not the write went through. Null if it is gone, or could not be read.
};

struct PodLimited {
  LimitPod asked;
  ApiResult<PodPtr> now;
};

struct PodEvicted {
  EvictPod asked;
  ApiResult<void> marked;  // The deletion does not depend on it.
  ApiResult<void> result;
};

struct PodReplaced {
  ReplacePod asked;
  ApiResult<void> result;
};

struct VolumesPrepared {
  PodUid pod;
  ApiResult<void> result;
};

struct DevicesPrepared {
  PodUid pod;
  ApiResult<void> result;
  // The versions that its writes made: of claims by their names, and of the pod by none.
  std::map<std::string, std::uint64_t> versions;
};

struct OwnerRead {
  OwnerName name;
  ApiResult<Owner> owner;
};

struct OrphansChecked {
  CheckOrphans asked;
  ApiResult<std::set<AllocationId>> in_use;
};

using Event = std::variant<Tick, Synced, PodChanged, PodDeleted, ObjectChanged, ObjectDeleted,
                           HoldAsked, JobSubmitted, JobTested, JobRetested, NameLookedUp, JobRead,
                           ParentRead, JobsListed, ClusterRead, SlurmStalled, JobEnded, LoanMarked,
                           JobExtended, JobAmended, NodesExcluded, DrainChanged, NodeWritten,
                           BindAnswered, PodExplained, PodLimited, PodEvicted, PodReplaced,
                           VolumesPrepared, DevicesPrepared, OwnerRead, OrphansChecked>;

}  // namespace berth::core
