#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

using Phase = Placeholder::Phase;
using Stage = Tenant::Stage;

// Slurm kills a batch script at KillWait, so the drain must be in place before then.
constexpr Seconds kBatchDrainLead{2};

Notice RevocationOf(const Placeholder& p) {
  const auto notice = [&](const char* reason, std::string_view what) {
    const std::string detail = p.gone || p.job.reason.empty() ? "" : " (" + p.job.reason + ")";
    return Notice{reason, fmt::format("Slurm job {} {}{}", p.identity.id.value, what, detail)};
  };
  if (p.gone) return notice("SlurmJobLost", "no longer exists");
  switch (p.job.state) {
    case JobState::kCancelled:
      return notice("SlurmJobCancelled", "was cancelled: CANCELLED");
    case JobState::kPreempted:
      return notice("SlurmJobPreempted", "was preempted: PREEMPTED");
    case JobState::kTimedOut:
      return notice("SlurmJobTimedOut", "reached its time limit: TIMEOUT");
    case JobState::kNodeFailed:
      return notice("SlurmNodeFailed", "lost its node, or the node did not boot: NODE_FAIL");
    case JobState::kSuspended:
      return notice("SlurmJobSuspended", "was suspended, which a pod cannot be: SUSPENDED");
    case JobState::kPending:
      return notice("SlurmJobRequeued", "was put back in the queue: REQUEUED");
    case JobState::kFailed:
      return notice("SlurmJobFailed", "failed: FAILED");
    default:
      return notice("SlurmJobEnded", "ended: COMPLETED");
  }
}

// When a pod that still runs must have its node drained; empty if it has every right to run.
std::optional<Time> DrainTime(const State& s, const Tenant& tenant, const Placeholder* p) {
  if (p == nullptr) return s.now;
  if (p->phase == Phase::kRevoked) return p->job.completing && !p->gone ? p->drain_at : s.now;
  if (tenant.stage != Stage::kBound || !tenant.pod->deletion_deadline) return std::nullopt;
  // A kubelet that has not stopped it by then is dead, or as good as.
  return *tenant.pod->deletion_deadline + s.KillWait();
}

// A pod's mark is only as trustworthy as its creator, so it alone never gets a node drained.
bool IsReallyOn(const State& s, const Tenant& tenant, const Placeholder* p) {
  if (p != nullptr && !p->job.nodes.empty()) {
    return std::count(p->job.nodes.begin(), p->job.nodes.end(), tenant.slurm_node) > 0;
  }
  return s.placement.NodeOf(tenant.slurm_node) == tenant.node;
}

void AdvanceStuck(State& s, Workload& w, Tenant& tenant, const Placeholder* p) {
  // Its Binding was in doubt, and has turned out not to have landed.
  if (tenant.stuck && !tenant.MayRun()) Unseat(s, tenant);
  const auto node = s.nodes.find(tenant.slurm_node);
  if (tenant.stuck || !tenant.MayRun() || node == s.nodes.end()) return;
  const auto drain_at = DrainTime(s, tenant, p);
  if (!drain_at || !s.Due(w, *drain_at) || !IsReallyOn(s, tenant, p)) return;
  tenant.stuck = true;
  node->second.stuck[tenant.pod->uid] = tenant.job;
  s.Report("pod outlasts its job's hold on the node", w, tenant.job,
           {{"pod", tenant.pod->FullName()}, {"node", tenant.slurm_node}});
  s.actions.emplace_back(RecordEvent{
      tenant.pod, true, "SlurmNodeDrained",
      fmt::format("The pod has not stopped, and Slurm job {} cannot hold its node any longer, so "
                  "Slurm node {} is drained until the pod is gone. If this lasts, check the "
                  "kubelet on {}",
                  tenant.job.value, tenant.slurm_node, tenant.node)});
  AdvanceDrain(s, node->second);
}

void AdvanceEviction(State& s, Workload& w, Tenant& tenant, const Placeholder* p) {
  if (!tenant.eviction && tenant.stage == Stage::kBound && p != nullptr &&
      p->phase == Phase::kRevoked) {
    tenant.eviction = p->revocation;
  }
  const bool deletable = tenant.stage == Stage::kWaiting || tenant.stage == Stage::kBound;
  if (!tenant.eviction || !deletable || tenant.evicted || tenant.evicting) return;
  if (!s.Due(w, tenant.eviction_backoff.Until())) return;
  tenant.evicting = true;
  s.actions.emplace_back(
      EvictPod{tenant.pod, tenant.job, tenant.eviction->reason, tenant.eviction->message});
}

bool HasStopped(State& s, Workload& w, const Tenant& tenant) {
  if (tenant.stage == Stage::kLingering) return s.Due(w, tenant.lingers_until);
  return tenant.pod->Finished();
}

void FollowParent(State& s, Workload& w, Placeholder& p) {
  if (!p.parent_ended || !p.Live()) return;
  for (auto& [uid, tenant] : w.tenants) {
    if (tenant.eviction) continue;
    tenant.eviction =
        Notice{"SlurmParentJobEnded",
               fmt::format("Slurm job {}, which the pod follows, has ended", p.parent.value)};
    s.Touch(w.key);
  }
}

// Whether a pod keeps the job from ending. One on a node that takes no jobs does not.
bool IsNeeded(const State& s, const Workload& w, JobId id) {
  return std::any_of(w.tenants.begin(), w.tenants.end(), [&](const auto& entry) {
    const Tenant& tenant = entry.second;
    return tenant.MayRun() && tenant.job == id &&
           !(tenant.stuck && OutOfService(s, tenant.slurm_node));
  });
}

}  // namespace

void Revoke(State& s, Workload& w, Placeholder& p) {
  p.phase = Phase::kRevoked;
  p.changed_at = s.NextTicket();
  p.revocation = RevocationOf(p);
  p.drain_at = std::min(s.now, p.job.end.value_or(s.now)) +
               std::min(s.KillWait(), s.settings->kill_wait) -
               (p.job.kind == PlaceholderKind::kBatch ? kBatchDrainLead : Seconds(0));
  Settle(s, p);
  s.Report("Slurm ended placeholder", w, p.identity.id, {{"reason", p.revocation.message}});
  const std::vector<Tenant*> waiting = WaitingTenants(w);
  for (Tenant* tenant : waiting) Unseat(s, *tenant);
  // Somebody who cancels a job means its pod too. Any other end is no fault of a pod that never
  // ran.
  const bool by_slurm = p.adopted && MayHaveEndedUnanswered(p.job);
  if (!p.gone && p.job.state == JobState::kCancelled && !by_slurm) {
    for (Tenant* tenant : waiting) {
      if (!p.planned_for.contains(tenant->pod->uid)) continue;
      tenant->job = p.identity.id;
      tenant->eviction = p.revocation;
    }
  } else if (!waiting.empty()) {
    Postpone(s, w,
             {"FailedScheduling",
              p.revocation.message + ". The pod was not bound yet, so Berth will submit it again"});
  }
  s.Touch(w.key);
}

void Release(State& s, Workload& w, Placeholder& p, std::string_view why) {
  p.phase = Phase::kReleasing;
  p.call_backoff.Reset();
  Settle(s, p);
  for (Tenant* tenant : WaitingTenants(w)) Unseat(s, *tenant);
  s.Report("ending placeholder", w, p.identity.id, {{"reason", std::string(why)}});
  s.Touch(w.key);
}

void AdvanceTenantEndings(State& s, Workload& w) {
  for (auto& [id, p] : w.placeholders) FollowParent(s, w, p);
  std::vector<PodUid> stopped;
  for (auto& [uid, tenant] : w.tenants) {
    Placeholder* p = s.Find(w.key, tenant.job);
    if (!HasStopped(s, w, tenant)) {
      AdvanceEviction(s, w, tenant, p);
      AdvanceStuck(s, w, tenant, p);
      continue;
    }
    stopped.push_back(uid);
    // A pod that is deleted often exits with an error, and has not failed for that.
    const Pod& pod = *tenant.pod;
    if (p != nullptr && pod.phase == PodPhase::kFailed && !pod.deletion_deadline) {
      p->exit_code = pod.exit_code != 0 ? pod.exit_code : 1;
    }
  }
  for (const PodUid& uid : stopped) RemoveTenant(s, w, uid);
}

void AdvanceRelease(State& s, Workload& w, JobId id) {
  Placeholder& p = w.placeholders.at(id);
  if (p.phase != Phase::kReleasing) {
    if (IsNeeded(s, w, id)) return;
    const bool wanted = p.Live() && !p.served && IsWhole(w, p) && !p.parent_ended;
    if (wanted || !s.Due(w, p.held_until)) return;
    // A pod that finished long ago may name a job that Slurm has forgotten.
    const bool forgotten = p.phase == Phase::kUnconfirmed && s.Listed(id) == nullptr;
    if (p.gone || p.job.Ended() || forgotten) {
      s.just_ended[id] = s.NextTicket();
      w.placeholders.erase(id);
      return;
    }
    Release(s, w, p, p.served ? "its pods have stopped" : "its pods no longer wait for it");
  }
  if (p.calling || !s.Due(w, p.call_backoff.Until())) return;
  p.calling = true;
  const bool ran_its_course = p.served && p.revocation.reason.empty();
  s.actions.emplace_back(
      EndJob{p.identity, ran_its_course ? std::optional(p.exit_code) : std::nullopt});
}

void Handle(State& s, const JobEnded& event) {
  const JobIdentity& job = event.job;
  if (event.result) {
    s.just_ended[job.id] = s.NextTicket();
    ForgetOrphan(s, job.id, job.key);
  } else if (const auto orphan = s.orphans.find(job.id); orphan != s.orphans.end()) {
    orphan->second.end_failed = true;
  }
  Placeholder* p = s.Find(job.key, job.id);
  if (p == nullptr || p->phase != Phase::kReleasing) return;
  Workload& w = s.workloads.at(job.key);
  if (event.result) {
    w.placeholders.erase(job.id);
  } else {
    p->calling = false;
    p->call_backoff.Fail(s.now, Duration(500), w.Spread(), Seconds(5));
  }
  s.Touch(w.key);
}

void Handle(State& s, const PodEvicted& event) {
  if (event.result) {
    s.Report(LogLevel::kInfo, "deleted pod",
             {{"pod", event.pod->FullName()},
              {"job", std::to_string(event.job.value)},
              {"reason", event.message}});
    s.actions.emplace_back(RecordEvent{event.pod, true, event.reason, event.message});
  }
  Tenant* tenant = s.Find(event.pod->uid);
  if (tenant == nullptr) return;
  tenant->evicting = false;
  tenant->evicted = event.result.has_value();
  tenant->eviction_backoff.Fail(s.now, Duration(250), 0, Seconds(2));
  s.Touch(s.workload_of.at(event.pod->uid));
}

}  // namespace berth::core
