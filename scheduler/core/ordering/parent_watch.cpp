#include "scheduler/core/ordering/parent_watch.h"

namespace berth::core {

bool ParentWatch::IsAlive(const Job* job) const {
  if (job == nullptr || (submitted_by_ && job->submitted > *submitted_by_)) return false;
  return job->state == JobState::kRunning || job->state == JobState::kSuspended;
}

std::optional<ParentStanding> ParentWatch::Look(JobId id, std::optional<Time> submitted_by) {
  submitted_by_ = submitted_by;
  const std::unique_ptr<ParentRead> answer = std::move(answer_);
  ParentStanding standing;
  if (answer && answer->asked.id == id) {
    standing.job = *answer->job;
  } else if (const Job* listed = slurm_.Listed(id); IsAlive(listed)) {
    standing.job = *listed;
  } else {
    if (context_.TryBegin(key_, read_)) context_.Ask(ReadParent{key_, id});
    return std::nullopt;
  }
  standing.alive = IsAlive(standing.job ? &*standing.job : nullptr);
  last_seen_alive_ = standing.alive ? id : JobId();
  last_seen_end_ = standing.alive ? standing.job->end : std::nullopt;
  return standing;
}

void ParentWatch::Handle(const ParentRead& event) {
  if (!event.job) return read_.Fail(context_.Now(), Seconds(1), Seconds(20));
  read_.Succeed();
  answer_ = std::make_unique<ParentRead>(event);
}

void ParentWatch::ObserveList() {
  // An answer that has not been used by now is too old to act on.
  answer_.reset();
  if (last_seen_alive_.value == 0) return;
  const Job* listed = slurm_.Listed(last_seen_alive_);
  if (!IsAlive(listed) || std::exchange(last_seen_end_, listed->end) != listed->end)
    context_.agenda.Touch(key_);
}

}  // namespace berth::core
