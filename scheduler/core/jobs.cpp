#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

using Phase = Placeholder::Phase;

// A batch script normally calls in as it starts. Where it cannot reach Berth, this is long enough
// for it to have set its trap, or for Slurm to have found that it cannot be launched.
constexpr Seconds kBatchLaunchTime{5};

// How long a busy controller may take between making a job and giving up on its answer.
constexpr Seconds kAnswerTime{10};

void Enter(State& s, Placeholder& p, Phase phase) {
  p.phase = phase;
  p.changed_at = s.NextTicket();
  p.look_backoff.Reset();
}

bool ScriptsAreRunning(const State& s, const Placeholder& p) {
  return p.job.kind != PlaceholderKind::kBatch || s.now >= p.since + kBatchLaunchTime ||
         p.call_ins >= p.job.nodes.size();
}

void ObserveRunning(State& s, Workload& w, Placeholder& p, Evidence evidence) {
  if (p.phase == Phase::kUnconfirmed) {
    // It was ready when its first pod was bound.
    Enter(s, p, Phase::kReady);
    s.Report("adopted placeholder", w, p.identity.id);
  }
  if (p.phase == Phase::kQueued) {
    Enter(s, p, Phase::kStarting);
    p.since = s.now;
    p.granted_at = p.changed_at;
    p.excluded = std::vector<std::string>();  // It can name every node of the cluster.
    w.notice.reset();
  }
  if (p.phase != Phase::kStarting) return;
  if (p.job.user_id != p.request->user_id) {
    Postpone(s, w,
             {"SlurmJobSubmitFailed",
              fmt::format("Slurm gave the placeholder to uid {}, not to uid {}. Check job_submit "
                          "plugins and AuthInfo",
                          p.job.user_id, p.request->user_id)});
    Release(s, w, p, "it has the wrong owner");
  } else if (evidence != Evidence::kListing && !p.job.starting && ScriptsAreRunning(s, p)) {
    Enter(s, p, Phase::kReady);
    p.ready_since = s.now;
  }
}

// What only the job itself can tell a Berth that found it with pods on it.
void Inherit(State& s, Workload& w, Placeholder& p, const JobMark& mark) {
  p.parent = mark.parent;
  const auto seen = std::count_if(w.tenants.begin(), w.tenants.end(), [&](const auto& entry) {
    const Tenant& tenant = entry.second;
    return tenant.stage == Tenant::Stage::kBound && tenant.job == p.identity.id &&
           !tenant.pod->Finished();
  });
  // On a node with no pod in sight there may be one that was force-deleted.
  if (IsGang(w.key) && std::cmp_less(seen, p.job.nodes.size())) {
    p.held_until = s.now + std::min(mark.grace_period, s.KillWait()) + kForceDeleteMargin;
  }
}

void ObserveParent(State& s, Workload& w, Placeholder& p) {
  if (p.parent.value == 0 || p.parent_ended || !p.Live()) return;
  const Job* parent = s.Listed(p.parent);
  const bool alive = parent != nullptr && !parent->Ended() && parent->state != JobState::kPending;
  if (!alive && !std::exchange(w.reading_parent, true)) {
    s.actions.emplace_back(ReadParent{w.key, p.parent});
  }
}

void CountListing(State& s, Workload& w) {
  if (w.intake != Workload::Intake::kVerifying || s.jobs_ticket < w.verify_after) return;
  if (--w.listings_to_verify == 0) w.intake = Workload::Intake::kIdle;
  s.Touch(w.key);
}

}  // namespace

bool MayHaveEndedUnanswered(const Job& job) {
  return job.kind == PlaceholderKind::kAllocation && job.Ended() && job.end &&
         *job.end <= job.submitted + kAnswerTime;
}

void ObserveJob(State& s, Workload& w, Placeholder& p, const Job* job, Ticket ticket,
                Evidence evidence) {
  if (p.gone) return;
  const bool outdated = ticket < p.changed_at;
  const bool changed = job == nullptr || p.job != *job;
  if (job == nullptr || (changed && !IsSameJob(p.identity, *job))) {
    if (outdated) return;
    // Its absence from a list is only a hint.
    p.gone = evidence == Evidence::kExactRead;
    p.look_wanted = p.unlisted = !p.gone;
    if (p.gone && p.Live()) Revoke(s, w, p);
    s.Touch(w.key);
    return;
  }
  if (p.job.Ended() ? !job->Ended() : outdated && !job->Ended()) return;
  if (std::exchange(p.unlisted, false)) s.Touch(w.key);
  if (changed) p.job = *job;
  if (evidence != Evidence::kSubmission) p.identity.submitted = job->submitted;
  if (p.phase == Phase::kUnconfirmed) {
    if (const auto mark = s.OwnMark(*job)) Inherit(s, w, p, *mark);
  }
  const Phase before = p.phase;
  if (p.Live() && job->state == JobState::kRunning) {
    ObserveRunning(s, w, p, evidence);
  } else if (p.Live() && (job->state != JobState::kPending || p.phase != Phase::kQueued)) {
    Revoke(s, w, p);
  }
  if (changed || p.phase != before) s.Touch(w.key);
}

void ObserveListing(State& s) {
  for (auto& [key, w] : s.workloads) {
    CountListing(s, w);
    for (auto& [id, p] : w.placeholders) {
      ObserveJob(s, w, p, s.Listed(id), s.jobs_ticket, Evidence::kListing);
      ObserveParent(s, w, p);
      if (std::exchange(p.awaits_listing, false)) s.Touch(key);
      // Nothing but a list tells that a queued job has started.
      if (p.phase == Phase::kQueued) s.ListJobsWithin(kEagerPoll);
    }
  }
}

void AdvanceLook(State& s, Workload& w, Placeholder& p) {
  if (p.looking || p.gone || p.phase == Phase::kReleasing) return;
  if (!p.look_wanted) {
    if (p.phase != Phase::kStarting) return;
    if (!ScriptsAreRunning(s, p) && !s.Due(w, p.since + kBatchLaunchTime)) return;
  }
  if (!s.Due(w, p.look_backoff.Until())) return;
  p.look_wanted = false;
  p.looking = true;
  s.actions.emplace_back(ReadJob{s.NextTicket(), w.key, p.identity.id});
}

void Handle(State& s, const JobRead& event) {
  Placeholder* p = s.Find(event.asked.key, event.asked.id);
  if (p == nullptr) return;
  Workload& w = s.workloads.at(event.asked.key);
  p->looking = false;
  // A look that changes nothing delays the next, however often a hold request asks for one.
  p->look_backoff.Fail(s.now, event.job ? Duration(20) : Duration(500), w.Spread(), Seconds(1));
  if (event.job) {
    ObserveJob(s, w, *p, *event.job ? &**event.job : nullptr, event.asked.ticket,
               Evidence::kExactRead);
  }
  s.Touch(w.key);
}

}  // namespace berth::core
