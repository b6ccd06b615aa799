// What Berth does for a pooled pod in Slurm's place: its time limit, and the record of its run.

#include <fmt/format.h>

#include "scheduler/core/pods/managed_pod.h"

namespace berth::core {

void ManagedPod::AdvanceTimeLimit(const Allocation& allocation) {
  if (!Is(State::kBound) || pod_->deletion_deadline) return;
  const Time until = *share_->until;
  const JobId job = allocation.JobNumber();
  if (!context_.WaitUntil(key_, until)) {
    return Evict(
        {Cause::kJobTimedOut,
         fmt::format("The pod reached its time limit of {} minutes in Slurm job {}: TIMEOUT",
                     (until - share_->since) / std::chrono::minutes(1), job.value)},
        job);
  }
  // A warning that came with the Binding would tell nothing new.
  const Time due = until - context_.config.scheduler.time_limit_warning;
  if (warned_of_limit_ || due <= share_->since || context_.WaitUntil(key_, due)) return;
  warned_of_limit_ = true;
  context_.Warn(pod_, "SlurmTimeLimitWarning",
                fmt::format("The pod reaches its time limit at {}, and will be deleted then{}",
                            FormatTime(until), AdviceOnTimeLimit(*pod_)));
}

void ManagedPod::LogEndInPool(Allocation& allocation) {
  const char* outcome = eviction_                                      ? "evicted"
                        : pod_->deletion_deadline || !pod_->Finished() ? "deleted"
                        : pod_->phase == PodPhase::kSucceeded          ? "succeeded"
                                                                       : "failed";
  allocation.Log("pooled pod ended", {{"pod", pod_->FullName()},
                                      {"uid", pod_->uid.value},
                                      {"node", allocation.seats.Find(pod_->uid)->node},
                                      {"millicpus", std::to_string(share_->portion.millicpus)},
                                      {"bytes", std::to_string(share_->portion.bytes)},
                                      {"created", FormatTime(pod_->created)},
                                      {"seated", FormatTime(share_->since)},
                                      {"ended", FormatTime(context_.Now())},
                                      {"outcome", outcome}});
}

}  // namespace berth::core
