#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bridge/model/ids.h"
#include "bridge/model/pod.h"
#include "bridge/model/time.h"

namespace berth {

enum class Cause {
  // Why a pod waits.
  kQueued,
  kStarting,
  kNoNodeFits,
  kSlurmOutage,
  kSubmissionUnanswered,
  kSubmissionRejected,
  kUnfitGrant,  // Slurm made a job that the pod cannot use.
  kInvalidPod,
  kParentNotRunning,
  kInvalidGang,
  kGangIncomplete,
  kSeatTaken,
  kKubernetesUnread,  // Its namespace or its owner.
  kRetrying,          // An earlier job came to nothing, or has yet to end.
  kBindingFailed,
  kBindingRefused,
  kBindingInDoubt,
  kObserved,
  kThrottled,
  kOwnerPaused,
  kUnknownUser,
  kNoSeatInPool,
  // Why a pod must go.
  kJobLost,
  kJobCancelled,
  kJobPreempted,
  kJobTimedOut,
  kNodeFailed,
  kJobSuspended,
  kJobRequeued,
  kJobFailed,
  kJobEnded,
  kJobShrunk,
  kJobUnmarked,
  kJobWithdrawn,
  kParentEnded,
  kResized,
  kGangNotBound,
  kReplaced,
  kMoved,
};

// The reason of the event that tells a pod of it.
std::string_view EventReasonOf(Cause cause);

// Why a pod waits, or why it must go.
struct Reason {
  Cause cause = Cause::kRetrying;
  std::string message;
  // Reasons on one topic make one event, however their details change. Empty: the message.
  std::string topic;

  // With kQueued and kStarting.
  std::string slurm_reason;
  std::string partition;
  std::optional<Time> expected_start;
  std::vector<std::string> nodes;

  bool new_node_helps = false;  // So a node autoscaler would do right to act on it.

  // Of the pod's job, or of the request for one, as far as they are known.
  std::optional<std::uint32_t> user;
  std::string account;
  bool lacks_time_limit = false;
  std::optional<bool> waiting_helps;  // Where the cause alone does not settle that.

  // If the message has counts: one without them, which the pods of a large gang need be told once.
  std::string brief;

  bool operator==(const Reason&) const = default;
};

// False when only a change by somebody can let the pod start.
bool WaitingHelps(const Reason& reason);

// What a waiting pod has to do with Slurm's jobs.
struct JobLinks {
  JobId job;  // Its placeholder; 0 if it has none.
  std::optional<Time> submitted;
  bool adopted = false;  // Berth never had the answer to that job's submission.
  JobId parent;          // The job that it follows, once that has been seen to run.
  bool operator==(const JobLinks&) const = default;
};

// Kept on a waiting pod, for programs and for the next leader to read.
struct WaitRecord {
  Reason reason;  // Its message is that of the pod's PodScheduled condition. It has no topic.
  JobLinks links;
  bool waiting_helps = true;
  bool operator==(const WaitRecord&) const = default;
};

std::string FormatWaitRecord(const Reason& reason, const JobLinks& links);
// A cause from a later release reads as kRetrying.
std::optional<WaitRecord> ReadWaitRecord(const Pod& pod);

}  // namespace berth
