#include "scheduler/core/allocations/job_endings.h"

#include "bridge/protocol/mark.h"

namespace berth::core {
namespace {

// How long a busy controller may take between making a job and giving up on its answer.
constexpr Seconds kAnswerTime{10};

}  // namespace

bool MayHaveEndedUnanswered(const Job& job) {
  return job.kind == PlaceholderKind::kAllocation && job.Ended() && job.end &&
         *job.end <= job.submitted + kAnswerTime;
}

bool MayHaveLeftAPod(const Job& job) {
  // Berth completes a job only once its pods have stopped, but some jobs can fail without it.
  const bool fails_alone = job.kind == PlaceholderKind::kBatch || MayHaveEndedUnanswered(job);
  return job.state != JobState::kCompleted && (job.state != JobState::kFailed || fails_alone);
}

bool WasWithdrawn(const Job& job) {
  const auto mark = ReadJobMark(job.comment);
  return mark && mark->withdrawn;
}

bool MayBeSlurmsOwnCancellation(const Job& job, const SlurmSettings& settings) {
  const bool may_hide = job.kind == PlaceholderKind::kBatch || settings.hides_failed_starts;
  return job.fault != SlurmFault::kNone || (may_hide && job.HasHadNodes());
}

bool WasCancelledByAPerson(const Job& job, bool adopted) {
  return job.state == JobState::kCancelled && !WasWithdrawn(job) &&
         !(adopted && MayHaveEndedUnanswered(job));
}

Cause CauseOfEnd(const Job& job, const SlurmSettings& settings, bool was_ready) {
  switch (job.state) {
    case JobState::kCancelled:
      return !was_ready && MayBeSlurmsOwnCancellation(job, settings) ? Cause::kJobFailed
                                                                     : Cause::kJobCancelled;
    case JobState::kPreempted:
      return Cause::kJobPreempted;
    case JobState::kTimedOut:
      return Cause::kJobTimedOut;
    case JobState::kNodeFailed:
      return Cause::kNodeFailed;
    case JobState::kSuspended:
      return Cause::kJobSuspended;
    case JobState::kPending:
    case JobState::kRunning:
      return Cause::kJobRequeued;
    case JobState::kFailed:
      return Cause::kJobFailed;
    default:
      return Cause::kJobEnded;
  }
}

}  // namespace berth::core
