#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

constexpr int kPassesBeforeEnding = 2;
// New orphans are mostly what a crash or a lost answer left, and should not wait a whole interval.
constexpr Seconds kQuickPass{2};

// Whether containers may still run on a job that was there before this Berth was.
bool MayHavePod(State& s, const Job& job, const JobMark& mark) {
  // Berth completes a job only once its pods have stopped, but some jobs can fail without it.
  const bool fails_alone = job.kind == PlaceholderKind::kBatch || MayHaveEndedUnanswered(job);
  const bool finished =
      job.state == JobState::kCompleted || (job.state == JobState::kFailed && !fails_alone);
  if (job.nodes.empty() || finished) return false;
  return IsGang(mark.key) || s.Find(mark.key) == nullptr;  // Unless its one pod is in sight.
}

JobIdentity IdentityOf(const Orphan& orphan) {
  return {orphan.job.id, orphan.mark.installation, orphan.mark.key, orphan.job.submitted};
}

bool IsClaimed(State& s, const Job& job, const JobMark& mark) {
  const auto ended = s.just_ended.find(job.id);
  if (ended != s.just_ended.end()) return true;
  const Workload* w = s.Find(mark.key);
  return w != nullptr && w->placeholders.contains(job.id);
}

// A workload that is submitting, or unsure of a Binding, may yet turn out to own the job.
bool MayBeClaimed(State& s, const Orphan& orphan) {
  const Workload* w = s.Find(orphan.mark.key);
  if (w == nullptr) return false;
  return w->intake == Workload::Intake::kSubmitting || w->in_line || w->reading_owner ||
         std::any_of(w->tenants.begin(), w->tenants.end(), [](const auto& entry) {
           return entry.second.stage == Tenant::Stage::kInDoubt;
         });
}

LogFields FieldsOf(const Orphan& orphan) {
  return {{"pod", orphan.mark.ns + "/" + orphan.mark.pod},
          {"job", std::to_string(orphan.job.id.value)}};
}

}  // namespace

void NoteOrphans(State& s, bool inherited) {
  std::erase_if(s.just_ended, [&](const auto& entry) { return entry.second < s.jobs_ticket; });
  if (s.config.observe) return;
  std::vector<std::pair<JobId, WorkloadKey>> over;
  for (auto& [id, orphan] : s.orphans) {
    const Job* job = s.Listed(id);
    if (job != nullptr && IsSameJob(IdentityOf(orphan), *job)) {
      orphan.job = *job;
    } else {
      orphan.job.state = JobState::kCancelled;
      // Slurm has given its id to another placeholder, which may need the entry.
      if (job != nullptr && s.OwnMark(*job) && !IsClaimed(s, *job, *s.OwnMark(*job))) {
        orphan.may_have_pod = false;
      }
    }
    if (orphan.job.Ended() && !orphan.may_have_pod) over.emplace_back(id, orphan.mark.key);
  }
  for (const auto& [id, key] : over) ForgetOrphan(s, id, key);

  for (const Job& job : *s.jobs) {
    if ((job.Ended() && !inherited) || s.orphans.contains(job.id)) continue;
    const auto mark = s.OwnMark(job);
    if (!mark || IsClaimed(s, job, *mark)) continue;
    Orphan orphan{.mark = *mark, .job = job, .inherited = inherited, .due = s.now};
    orphan.may_have_pod = inherited && MayHavePod(s, job, *mark);
    if (job.Ended() && !orphan.may_have_pod) continue;
    // A forged mark could name any grace period; a real one was under the KillWait of its day.
    if (orphan.may_have_pod) {
      orphan.due += std::min(mark->grace_period, s.KillWait() * 10) + kForceDeleteMargin;
    }
    s.orphans.emplace(job.id, std::move(orphan));
    s.orphans_by_key.emplace(mark->key, job.id);
    if (Workload* w = s.Find(mark->key)) w->backoff.Interrupt();
    s.Touch(mark->key);
  }
}

void ForgetOrphan(State& s, JobId id, const WorkloadKey& key) {
  const auto [first, last] = s.orphans_by_key.equal_range(key);
  const auto entry = std::find_if(first, last, [&](const auto& pair) { return pair.second == id; });
  if (entry == last) return;
  s.orphans_by_key.erase(entry);
  s.orphans.erase(id);
  s.Touch(key);
}

void Sweep(State& s) {
  const auto& sweep = s.config.scheduler.orphan_job_sweep;
  if (s.now < s.sweep_at) return;
  s.sweep_at = s.now + std::min<Duration>(kQuickPass, sweep.interval);
  const bool regular = s.now >= s.regular_sweep_at;
  if (regular) s.regular_sweep_at = s.now + sweep.interval;
  for (auto& [id, orphan] : s.orphans) {
    // With the sweep off, Berth still settles what happened while it was away.
    if ((!sweep.enabled && !orphan.inherited) || (orphan.spared && !regular)) continue;
    if (++orphan.passes < kPassesBeforeEnding || s.now < orphan.due) continue;
    if (orphan.checking || (orphan.ending && !orphan.end_failed) || MayBeClaimed(s, orphan))
      continue;
    orphan.checking = true;
    s.actions.emplace_back(CheckOrphan{id, orphan.mark});
  }
}

void Handle(State& s, const OrphanChecked& event) {
  const auto found = s.orphans.find(event.id);
  if (found == s.orphans.end() || !std::exchange(found->second.checking, false)) return;
  Orphan& orphan = found->second;
  if (!event.in_use || MayBeClaimed(s, orphan)) return;
  orphan.spared = true;
  if (*event.in_use) {
    s.Report(LogLevel::kWarning, "keeping orphan whose pod is out of scope", FieldsOf(orphan));
    return;
  }
  const bool may_have_run = std::exchange(orphan.may_have_pod, false);
  if (orphan.job.Ended()) return;
  if (s.config.scheduler.orphan_job_sweep.dry_run) {
    s.Report(LogLevel::kWarning, "dry run: would end orphan", FieldsOf(orphan));
    return;
  }
  s.Report(LogLevel::kWarning, "ending orphan", FieldsOf(orphan));
  orphan.spared = orphan.end_failed = false;
  orphan.ending = true;
  s.actions.emplace_back(
      EndJob{IdentityOf(orphan), may_have_run ? std::optional(0) : std::nullopt});
}

}  // namespace berth::core
