#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "bridge/model/pod.h"

// What Berth stores in Slurm and Kubernetes: all that a restart has to go on. Every later release
// must read these formats (docs/develop/stored-formats.md). Fields that it does not know are
// skipped.
namespace berth {

// Stands in a placeholder's comment.
struct JobMark {
  std::string installation;
  WorkloadKey key;
  std::string ns;
  std::string pod;  // Empty for a gang or a pool.
  Seconds grace_period{0};
  JobId parent;               // 0 when it follows no job.
  std::string terms;          // What the pods of a gang or a pool agree on.
  bool withdrawn = false;     // Berth itself cancels the job, so its pods are not meant to go.
  std::uint32_t members = 0;  // Of a gang that does not have one node for each.
  bool operator==(const JobMark&) const = default;
};

// What a pod has of a job whose nodes it may share: a pool's, or a gang's with `members`.
struct SharedSeat {
  Portion portion;
  Time since;
  std::optional<Time> until;  // The end of a pooled pod's own time limit.
  std::uint32_t gpus = 0;
  bool operator==(const SharedSeat&) const = default;
};

// What Slurm had granted a pod's job when the pod was bound. It is for people to read: Berth asks
// Slurm.
struct Granted {
  std::uint32_t user = 0;
  std::string account;
  std::string partition;
  Tres total;  // Of the whole job, which other pods may share.
  bool operator==(const Granted&) const = default;
};

// For the node agent: the cores of a pod's job on its node.
struct Pinning {
  std::vector<std::uint32_t> cores;  // By Slurm's numbers.
  std::uint32_t threads = 0;         // Of each. 0 where Slurm takes each thread for a core.
  // The containers whose CPU limit only stands in for those cores, each with the limit in millicpus
  // that it had asked for, or 0.
  std::map<std::string, std::int64_t, std::less<>> bursts;
  bool operator==(const Pinning&) const = default;
};

// The value of a bound pod's berth.slurm/placeholder annotation. It repeats what Berth needs of the
// job's mark, in case the comment is lost.
struct PodMark {
  std::string installation;
  WorkloadKey key;
  JobId job;
  std::string slurm_node;
  PodUid pod;                     // Tells the pod from a copy of its manifest.
  std::optional<Time> submitted;  // The job's, if Slurm had said by then.
  JobId parent;
  std::string terms;
  std::optional<SharedSeat> seat;  // Present for a pool, a loan, or a gang with `members`.
  std::uint32_t members = 0;
  bool replace_before_time_limit = false;
  std::optional<Granted> granted;
  Confinement confinement = Confinement::kNone;
  std::vector<std::string> limited;  // The containers whose memory limit is Berth's.
  std::optional<Pinning> pinning;
  bool operator==(const PodMark&) const = default;
};

// A release that knows no loans must not take such a job for a placeholder, which it would end.
inline constexpr std::string_view kLoanOpening = "[berth-inside/1 ";

std::string MarkComment(std::string_view user_comment, const JobMark& mark);
// The last mark in the comment, whatever has been written around it.
std::optional<JobMark> ReadJobMark(std::string_view comment);
// The comment with `withdrawn` set in its mark, and nothing else changed. It must have a mark.
std::string WithdrawnComment(std::string_view comment);

std::string FormatPodMark(const PodMark& mark);
// Empty too if the mark was made for another pod.
std::optional<PodMark> ReadPodMark(const Pod& pod);

// Whether the pod's containers may be running on the job that has this id and key.
bool RunsOn(const Pod& pod, JobId id, const WorkloadKey& key);

// Differs between Kubernetes clusters, and between Berths in one.
std::string InstallationId(std::string_view instance, std::string_view own_namespace,
                           std::string_view cluster_uid);

// Hexadecimal digits of the SHA-256.
std::string Digest(std::string_view text, std::size_t digits);

// The feature by which an installation knows the Slurm nodes that it has registered. Unlike a
// comment, a feature is there from the call that makes the node.
inline constexpr std::string_view kRegistrarPrefix = "berth_";
inline std::string RegistrarFeature(std::string_view installation) {
  return std::string(kRegistrarPrefix).append(installation);
}

inline constexpr std::string_view kDrainReasonPrefix =
    "scheduler: k8s pod deletion timeout for job ";
std::optional<JobId> JobInDrainReason(std::string_view reason);

std::optional<JobId> ParseJobId(std::string_view text);

}  // namespace berth
