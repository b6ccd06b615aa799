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

// Annotations that users set, beyond the two dialects.
inline constexpr std::string_view kGang = "berth.slurm/gang";
inline constexpr std::string_view kParentJob = "berth.slurm/parent-job";
inline constexpr std::string_view kSegment = "sunk.coreweave.com/segment";

// Label of a pod or a namespace.
inline constexpr std::string_view kProfile = "berth.slurm/profile";

// What other controllers put on the members of a gang.
inline constexpr std::string_view kPodGroup = "scheduling.x-k8s.io/pod-group";
inline constexpr std::string_view kLwsName = "leaderworkerset.sigs.k8s.io/name";
inline constexpr std::string_view kLwsGroupIndex = "leaderworkerset.sigs.k8s.io/group-index";
inline constexpr std::string_view kLwsWorkerIndex = "leaderworkerset.sigs.k8s.io/worker-index";
inline constexpr std::string_view kLwsSize = "leaderworkerset.sigs.k8s.io/size";
inline constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";

}  // namespace berth::names
