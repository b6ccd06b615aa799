#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bridge/model/job.h"
#include "bridge/model/pod.h"

// What Berth stores in Slurm and Kubernetes: all that a restart has to go on. Every later release
// must read these formats (docs/architecture.md). Fields that it does not know are skipped.
namespace berth::core {

// Ends a placeholder's comment.
struct JobMark {
  std::string installation;
  WorkloadKey key;
  std::string ns;
  std::string pod;  // Empty for a gang.
  Seconds grace_period{0};
  JobId parent;  // 0 when it follows no job.
  bool operator==(const JobMark&) const = default;
};

// The value of a bound pod's berth.slurm/placeholder annotation.
struct PodMark {
  std::string installation;
  WorkloadKey key;
  JobId job;
  std::string slurm_node;
  bool operator==(const PodMark&) const = default;
};

// Enough to know a placeholder from a later job with the same id.
struct JobIdentity {
  JobId id;
  std::string installation;
  WorkloadKey key;
  std::optional<Time> submitted;  // Known from the first time that Slurm described the job.
};

std::string MarkComment(std::string_view user_comment, const JobMark& mark);
std::optional<JobMark> ReadJobMark(std::string_view comment);
std::string FormatPodMark(const PodMark& mark);
std::optional<PodMark> ReadPodMark(const Pod& pod);

// A job's owner can rewrite its comment, so the time of submission serves too.
bool IsSameJob(const JobIdentity& identity, const Job& job);

// Whether the pod's containers may be running on the job that has this id and mark.
bool RunsOn(const Pod& pod, JobId id, const JobMark& mark);

// Differs between Kubernetes clusters, and between Berths in one.
std::string InstallationId(std::string_view instance, std::string_view own_namespace,
                           std::string_view cluster_uid);

// Hexadecimal digits of the SHA-256.
std::string Digest(std::string_view text, std::size_t digits);

inline constexpr std::string_view kDrainReasonPrefix =
    "scheduler: k8s pod deletion timeout for job ";
std::optional<JobId> JobInDrainReason(std::string_view reason);

std::optional<JobId> ParseJobId(std::string_view text);

}  // namespace berth::core
