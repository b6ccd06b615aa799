#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

// True only when no pod runs on the job, none ever will, or their nodes are drained.
bool IsReleased(State& s, const WorkloadKey& key, JobId id) {
  if (!s.recovered_at || s.config.observe) return false;
  const auto orphan = s.orphans.find(id);
  if (orphan != s.orphans.end() && orphan->second.mark.key == key && orphan->second.may_have_pod) {
    return false;
  }
  const Workload* w = s.Find(key);
  if (w == nullptr) return true;
  const Placeholder* p = s.Find(key, id);
  if (p != nullptr && (p->Live() || s.now < p->held_until)) return false;
  // The answer on its way may be this very job, granted and ready.
  if (p == nullptr && w->intake == Workload::Intake::kSubmitting) return false;
  return std::none_of(w->tenants.begin(), w->tenants.end(), [&](const auto& entry) {
    const Tenant& tenant = entry.second;
    if (tenant.stage == Tenant::Stage::kInDoubt) return true;
    return tenant.MayRun() && tenant.job == id &&
           !(tenant.stuck && DrainedByBerth(s, tenant.slurm_node));
  });
}

}  // namespace

void Handle(State& s, const HoldAsked& event) {
  s.actions.emplace_back(AnswerHold{event.request, IsReleased(s, event.key, event.id)});
  Placeholder* p = s.Find(event.key, event.id);
  if (p == nullptr || !p->Live()) return;
  ++p->call_ins;
  p->look_wanted = true;
  s.Touch(event.key);
}

}  // namespace berth::core
