#pragma once

#include <string_view>

// Every annotation and label name that Berth reads or writes.
namespace berth::names {

inline constexpr std::string_view kSunkPrefix = "sunk.coreweave.com/";
inline constexpr std::string_view kSlinkyPrefix = "slurmjob.slinky.slurm.net/";
inline constexpr std::string_view kBerthPrefix = "berth.slurm/";

// Annotations that the Binding writes on a pod. Users may not set or alter them.
inline constexpr std::string_view kJobId = "sunk.coreweave.com/slurm-job-id";
inline constexpr std::string_view kPlaceholder = "berth.slurm/placeholder";
inline constexpr std::string_view kGpuIndexes = "berth.slurm/gpu-indexes";
inline constexpr std::string_view kRank = "berth.slurm/rank";
inline constexpr std::string_view kSize = "berth.slurm/size";
inline constexpr std::string_view kNodes = "berth.slurm/nodes";
inline constexpr std::string_view kJobUid = "berth.slurm/job-uid";
inline constexpr std::string_view kJobUser = "berth.slurm/job-user";
inline constexpr std::string_view kJobAccount = "berth.slurm/job-account";
inline constexpr std::string_view kJobPartition = "berth.slurm/job-partition";
inline constexpr std::string_view kWrittenByBinding[] = {
    kJobId, kPlaceholder, kGpuIndexes, kRank,       kSize,
    kNodes, kJobUid,      kJobUser,    kJobAccount, kJobPartition};

// Annotations that the webhook writes on a pod: the limits that it set, and the requests that it
// took from Slurm's defaults.
inline constexpr std::string_view kLimits = "berth.slurm/limits";
inline constexpr std::string_view kDefaultRequests = "berth.slurm/default-requests";

// Label of the node agent's pods, in Berth's own namespace.
inline constexpr std::string_view kAgent = "berth.slurm/agent";

// Annotations of a Namespace: whom its pods may be, and what they get if they name nothing.
inline constexpr std::string_view kUsers = "berth.slurm/users";
inline constexpr std::string_view kDefaultUser = "berth.slurm/default-user";
inline constexpr std::string_view kDefaultAccount = "berth.slurm/account";
inline constexpr std::string_view kDefaultPartition = "berth.slurm/partition";
inline constexpr std::string_view kOfNamespace[] = {kUsers, kDefaultUser, kDefaultAccount,
                                                    kDefaultPartition};

// Annotation of a PersistentVolumeClaim: the uid of the pod for which Berth chose its node.
inline constexpr std::string_view kSelectedFor = "berth.slurm/selected-for";

// Annotation of a Node: its GPUs' names or UUIDs, in the order of Slurm's indexes.
inline constexpr std::string_view kGpuOrder = "berth.slurm/gpu-order";

// slurm-bridge's label of a Node that is to be a Slurm node with no slurmd, and its annotations.
inline constexpr std::string_view kExternalNode = "scheduler.slinky.slurm.net/external-node";
inline constexpr std::string_view kExternalPartitions =
    "scheduler.slinky.slurm.net/external-node-partitions";
inline constexpr std::string_view kTopologySpec = "topology.slinky.slurm.net/spec";
// Label of a Node: its name in Slurm.
inline constexpr std::string_view kSlurmNodeName = "slinky.slurm.net/slurm-nodename";

// The type of the pod condition whose message is a WaitRecord.
inline constexpr std::string_view kWaited = "berth.slurm/Waited";

// Annotations of the Lease, each the identity of a replica.
inline constexpr std::string_view kUnableLeader = "berth.slurm/unable-leader";
inline constexpr std::string_view kSuccessor = "berth.slurm/successor";

// Annotations that users set, beyond the two dialects.
inline constexpr std::string_view kGang = "berth.slurm/gang";
inline constexpr std::string_view kParentJob = "berth.slurm/parent-job";
inline constexpr std::string_view kParentPlacement = "berth.slurm/parent-placement";
inline constexpr std::string_view kPool = "berth.slurm/pool";
inline constexpr std::string_view kBeforeTimeLimit = "berth.slurm/before-time-limit";
inline constexpr std::string_view kNice = "berth.slurm/nice";
inline constexpr std::string_view kDependency = "berth.slurm/dependency";
inline constexpr std::string_view kBegin = "berth.slurm/begin";
inline constexpr std::string_view kSegment = "sunk.coreweave.com/segment";

// What an annotation sets, whichever way it is spelt.
enum class Setting {
  kPartition,
  kAccount,
  kQos,
  kReservation,
  kWckey,
  kConstraints,
  kPrefer,
  kComment,
  kWorkingDir,
  kRequiredNodes,
  kExcludedNodes,
  kUserId,
  kGroupId,
  kPriority,
  kTimeLimit,
  kSegment,
  kExclusive,
  kLicenses,
  kJobName,
  kGres,
  kCpus,
  kMemory,
  kMinNodes,
  kMaxNodes,
  kGang,
  kParentJob,
  kParentPlacement,
  kPool,
  kBeforeTimeLimit,
  kNice,
  kDependency,
  kBegin,
};

struct Spelling {
  std::string_view key;
  Setting setting;
};

// Messages name a setting by its first spelling.
inline constexpr Spelling kSpellings[] = {
    {"sunk.coreweave.com/partition", Setting::kPartition},
    {"sunk.coreweave.com/account", Setting::kAccount},
    {"sunk.coreweave.com/qos", Setting::kQos},
    {"sunk.coreweave.com/reservation", Setting::kReservation},
    {"sunk.coreweave.com/wckey", Setting::kWckey},
    {"sunk.coreweave.com/constraints", Setting::kConstraints},
    {"sunk.coreweave.com/constraint", Setting::kConstraints},
    {"sunk.coreweave.com/prefer", Setting::kPrefer},
    {"sunk.coreweave.com/comment", Setting::kComment},
    {"sunk.coreweave.com/current-working-dir", Setting::kWorkingDir},
    {"sunk.coreweave.com/required-nodes", Setting::kRequiredNodes},
    {"sunk.coreweave.com/excluded-nodes", Setting::kExcludedNodes},
    {"sunk.coreweave.com/user-id", Setting::kUserId},
    {"sunk.coreweave.com/group-id", Setting::kGroupId},
    {"sunk.coreweave.com/priority", Setting::kPriority},
    {"sunk.coreweave.com/timeout", Setting::kTimeLimit},
    {"sunk.coreweave.com/exclusive", Setting::kExclusive},
    {kSegment, Setting::kSegment},
    {"slurmjob.slinky.slurm.net/partition", Setting::kPartition},
    {"slurmjob.slinky.slurm.net/account", Setting::kAccount},
    {"slurmjob.slinky.slurm.net/qos", Setting::kQos},
    {"slurmjob.slinky.slurm.net/reservation", Setting::kReservation},
    {"slurmjob.slinky.slurm.net/wckey", Setting::kWckey},
    {"slurmjob.slinky.slurm.net/constraints", Setting::kConstraints},
    {"slurmjob.slinky.slurm.net/user-id", Setting::kUserId},
    {"slurmjob.slinky.slurm.net/group-id", Setting::kGroupId},
    {"slurmjob.slinky.slurm.net/priority", Setting::kPriority},
    {"slurmjob.slinky.slurm.net/timelimit", Setting::kTimeLimit},
    {"slurmjob.slinky.slurm.net/exclusive", Setting::kExclusive},
    {"slurmjob.slinky.slurm.net/licenses", Setting::kLicenses},
    {"slurmjob.slinky.slurm.net/job-name", Setting::kJobName},
    {"slurmjob.slinky.slurm.net/gres", Setting::kGres},
    {"slurmjob.slinky.slurm.net/cpu-per-task", Setting::kCpus},
    {"slurmjob.slinky.slurm.net/mem-per-node", Setting::kMemory},
    {"slurmjob.slinky.slurm.net/min-nodes", Setting::kMinNodes},
    {"slurmjob.slinky.slurm.net/max-nodes", Setting::kMaxNodes},
    {kGang, Setting::kGang},
    {kParentJob, Setting::kParentJob},
    {kParentPlacement, Setting::kParentPlacement},
    {kPool, Setting::kPool},
    {kBeforeTimeLimit, Setting::kBeforeTimeLimit},
    {kNice, Setting::kNice},
    {kDependency, Setting::kDependency},
    {kBegin, Setting::kBegin},
};

// Label of a Node; `gpuTypes` maps its values to Slurm's GPU types.
inline constexpr std::string_view kGpuClass = "gpu.nvidia.com/class";

// The taints that keep other pods off Slurm's nodes.
inline constexpr std::string_view kSunkTaint = "sunk.coreweave.com/lock";
inline constexpr std::string_view kSlinkyTaint = "slinky.slurm.net/managed-node";
inline constexpr std::string_view kSlinkyWorkerTaint = "nodeset.slinky.slurm.net/worker";
inline constexpr std::string_view kSlurmTaints[] = {kSunkTaint, kSlinkyTaint, kSlinkyWorkerTaint};

// Label of a pod or a namespace.
inline constexpr std::string_view kProfile = "berth.slurm/profile";

// Labels of a namespace: the instance whose issuer made it, and Kubernetes' Pod Security level.
inline constexpr std::string_view kIssuer = "berth.slurm/issuer";
inline constexpr std::string_view kPodSecurity = "pod-security.kubernetes.io/enforce";

// Label of a pod in which the mutating webhook found no fault.
inline constexpr std::string_view kChecked = "berth.slurm/checked";

// Label of a pod that `kubectl berth run` made; its NetworkPolicy selects it.
inline constexpr std::string_view kSandbox = "berth.slurm/sandbox";
// On Berth's events: the job that one is about, and whether it says how its pod ended.
inline constexpr std::string_view kEventJob = "berth.slurm/job";
inline constexpr std::string_view kEventIsEnding = "berth.slurm/ending";

// What other controllers put on the members of a gang.
inline constexpr std::string_view kPodGroup = "scheduling.x-k8s.io/pod-group";
inline constexpr std::string_view kLwsName = "leaderworkerset.sigs.k8s.io/name";
inline constexpr std::string_view kLwsGroupIndex = "leaderworkerset.sigs.k8s.io/group-index";
inline constexpr std::string_view kLwsWorkerIndex = "leaderworkerset.sigs.k8s.io/worker-index";
inline constexpr std::string_view kLwsSize = "leaderworkerset.sigs.k8s.io/size";
inline constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";
inline constexpr std::string_view kTemplateHash = "pod-template-hash";
inline constexpr std::string_view kLwsExclusive = "leaderworkerset.sigs.k8s.io/exclusive-topology";
inline constexpr std::string_view kJobSetExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";
inline constexpr std::string_view kJobSetNodeSelector = "alpha.jobset.sigs.k8s.io/node-selector";

// Labels and annotations that make a gang for some other scheduler.
inline constexpr std::string_view kOtherSchedulersGangs[] = {
    "scheduling.k8s.io/group-name",         // Volcano
    "scheduling.volcano.sh/group-name",     // Volcano
    "pod-group-name",                       // KAI
    "yunikorn.apache.org/task-group-name",  // YuniKorn
    "gang.scheduling.koordinator.sh/name",  // Koordinator
    "kueue.x-k8s.io/pod-group-name",        // Kueue
    "pod-group.scheduling.sigs.k8s.io",     // Earlier releases of the coscheduling plugin
    "pod-group.scheduling.sigs.k8s.io/name",
};

}  // namespace berth::names
