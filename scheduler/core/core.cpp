#include "scheduler/core/core.h"

#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

void Handle(State&, const Tick&) {}

void Handle(State& s, const Synced&) { s.synced = true; }

void Handle(State& s, const PlacementChanged& event) { event.apply(s.placement); }

std::vector<JobId> JobsOf(const Workload& w) {
  std::vector<JobId> ids;
  for (const auto& [id, placeholder] : w.placeholders) ids.push_back(id);
  return ids;
}

void Reconcile(State& s, Workload& w) {
  if (s.recovered_at) {
    // 1. Pods that have stopped leave, and those that must go are told to.
    AdvanceTenantEndings(s, w);
    // 2. The live placeholder moves towards its pods being bound.
    if (Placeholder* live = w.LivePlaceholder()) {
      if (live->phase == Placeholder::Phase::kQueued) {
        AdvanceQueued(s, w, *live);
      } else if (live->phase != Placeholder::Phase::kUnconfirmed) {
        AdvanceBinding(s, w, *live);
        AdvanceWarnings(s, w, *live);
      }
    }
    // 3. Placeholders that nobody needs are ended.
    for (const JobId id : JobsOf(w)) AdvanceRelease(s, w, id);
  }
  // 4. Waiting pods with no placeholder get one, or the reason why not.
  AdvanceIntake(s, w);
  if (s.recovered_at) {
    for (auto& [id, placeholder] : w.placeholders) AdvanceLook(s, w, placeholder);
  }
  AdvanceNotices(s, w);
}

void ReconcileDirty(State& s) {
  for (AdmitNextInLine(s); !s.dirty.empty(); AdmitNextInLine(s)) {
    const WorkloadKey key = std::move(s.dirty.front());
    s.dirty.pop_front();
    Workload* w = s.Find(key);
    if (w == nullptr) continue;
    if (w->wake_at) s.timers.erase({*std::exchange(w->wake_at, std::nullopt), key});
    s.review.waiting.erase(key);
    Reconcile(s, *w);
    const bool awaits_answer =
        w->intake == Workload::Intake::kSubmitting || w->reading_owner || w->reading_parent;
    if (w->tenants.empty() && w->placeholders.empty() && !awaits_answer) s.workloads.erase(key);
  }
}

std::string_view ActivityOf(const Workload& w, const Tenant& tenant) {
  if (tenant.stuck) return "stuck";
  if (tenant.eviction || tenant.stage == Tenant::Stage::kLingering) return "ending";
  if (tenant.stage == Tenant::Stage::kBound) return "running";
  for (const auto& [id, placeholder] : w.placeholders) {
    if (placeholder.phase == Placeholder::Phase::kQueued) return "queued";
    if (placeholder.Live()) return "starting";
  }
  return w.notice ? "blocked" : "submitting";
}

}  // namespace

Core::Core(const Config& config, std::string installation)
    : state_(std::make_unique<State>(config, std::move(installation))) {}

Core::~Core() = default;

std::vector<Action> Core::Step(const Event& event, Time now) {
  State& s = *state_;
  s.now = now;
  std::visit([&](const auto& what) { Handle(s, what); }, event);
  while (!s.timers.empty() && s.timers.begin()->first <= now) {
    s.Touch(s.timers.begin()->second);
    s.timers.erase(s.timers.begin());
  }
  AdvanceReview(s);
  ReconcileDirty(s);
  AdvancePolls(s);
  return std::exchange(s.actions, {});
}

Time Core::NextTick() const {
  const State& s = *state_;
  Time next = s.now + Seconds(1);
  if (!s.synced) return next;
  if (!s.timers.empty()) next = std::min(next, s.timers.begin()->first);
  for (const Poll* poll : {&s.job_poll, &s.cluster_poll}) {
    if (!poll->asking) next = std::min(next, std::max(poll->due, poll->backoff.Until()));
  }
  const bool outdated =
      !s.review.waiting.empty() && s.review.generation != s.placement.Generation();
  if (outdated || !s.review.round.empty()) next = std::min(next, s.review.due);
  return next;
}

bool Core::Recovered() const { return state_->recovered_at.has_value(); }

Census Core::TakeCensus() const {
  const State& s = *state_;
  Census census;
  for (const auto& [id, orphan] : s.orphans) census.orphans += orphan.job.Ended() ? 0 : 1;
  for (const std::string_view activity :
       {"submitting", "blocked", "queued", "starting", "running", "ending", "stuck"}) {
    census.pods[activity] = 0;
  }
  for (const auto& [key, w] : s.workloads) {
    for (const auto& [uid, tenant] : w.tenants) ++census.pods[ActivityOf(w, tenant)];
  }
  for (const auto& [name, node] : s.nodes) census.drained_nodes += DrainedByBerth(s, name) ? 1 : 0;
  return census;
}

}  // namespace berth::core
