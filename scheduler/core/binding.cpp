#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

using Stage = Tenant::Stage;
using Verdict = Fit::Verdict;

constexpr Seconds kQuietStart{2};  // A start that takes less needs no explaining.
constexpr Seconds kBetweenVolumeWrites{2};

struct Assignment {
  Tenant* tenant;
  std::string slurm_node;
  JobRequest request;
};

// Whether a pod may already be running on it, so that it can no longer be given back.
bool IsCommitted(const Workload& w, const Placeholder& p) {
  return p.served || std::any_of(w.tenants.begin(), w.tenants.end(), [&](const auto& entry) {
           return entry.second.MayRun() && entry.second.job == p.identity.id;
         });
}

// Pairs waiting pods with the job's free nodes. A pod's rank is its place in Slurm's order.
std::vector<Assignment> Assign(Workload& w, const Placeholder& p) {
  const std::vector<std::string>& nodes = p.job.nodes;
  std::vector<bool> taken(nodes.size());
  for (const auto& [uid, tenant] : w.tenants) {
    if (!tenant.MayRun() || tenant.job != p.identity.id) continue;
    const auto held = std::find(nodes.begin(), nodes.end(), tenant.slurm_node);
    if (held != nodes.end()) taken[held - nodes.begin()] = true;
  }
  std::vector<Assignment> assignments;
  const bool committed = IsCommitted(w, p);
  for (Tenant* tenant : WaitingTenants(w)) {
    if (!committed && !p.planned_for.contains(tenant->pod->uid)) continue;
    // A pod that has come in another's place waits for that pod's node, if it has that pod's rank.
    std::size_t place = RankOf(*tenant->pod).value_or(nodes.size());
    if (place >= nodes.size() || !IsGang(w.key) || (taken[place] && !committed)) {
      place = std::find(taken.begin(), taken.end(), false) - taken.begin();
    }
    if (place == nodes.size() || taken[place]) continue;
    taken[place] = true;
    assignments.push_back({tenant, nodes[place]});
  }
  return assignments;
}

// The request of a member that came after the job was made, if the job can carry it.
Result<JobRequest> RequestOfNewcomer(State& s, Workload& w, const Placeholder& p, Tenant& tenant) {
  auto request = RequestOf(s, w, tenant);
  if (!request) return request;
  JobRequest widened = p.request.value_or(*request);
  const bool same_settings = Accommodate(widened, *request).has_value();
  const bool same_gpus =
      p.request ? widened.gpus == p.request->gpus : request->gpus <= p.job.gpus_per_node;
  if (same_settings && same_gpus && request->user_id == p.job.user_id && Covers(p, *tenant.pod)) {
    return request;
  }
  return Fail("its annotations or requests differ from those that the job was made for");
}

void SayStarting(State& s, Workload& w, const Placeholder& p, const std::string& why) {
  if (!s.Due(w, p.since + kQuietStart)) return;
  w.notice = Notice{"FailedScheduling",
                    fmt::format("Slurm job {} is starting on {}: {}", p.identity.id.value,
                                fmt::join(p.job.nodes, ","), why)};
}

void GiveBack(State& s, Workload& w, Placeholder& p, const std::string& why) {
  Release(s, w, p, why);
  Postpone(s, w,
           {"FailedScheduling",
            fmt::format("Berth gave Slurm job {} back, and will try again: {}", p.identity.id.value,
                        why),
            "given back: " + why},
           Duration(100));
}

// The kubelet and Slurm choose devices independently, so a GPU pod must know of every native job
// that was on its node when it was granted.
bool KnowsItsNeighbours(State& s, Placeholder& p, const JobRequest& request) {
  if (request.gpus == 0 || request.sharing == Sharing::kNobody) return true;
  if (s.jobs_ticket > p.granted_at) return true;
  p.awaits_listing = true;
  s.ListJobsWithin(Duration(0));
  return false;
}

// Checks the pod against its node and, unless that is hopeless, takes the room.
Fit Reserve(State& s, Workload& w, const Assignment& assignment) {
  Tenant& tenant = *assignment.tenant;
  Fit fit = s.placement.Check(*tenant.pod, assignment.request, assignment.slurm_node);
  if (fit.verdict == Verdict::kNo) {
    Unseat(s, tenant);
  } else if (tenant.slurm_node != assignment.slurm_node || tenant.node != fit.node) {
    tenant.slurm_node = assignment.slurm_node;
    tenant.node = fit.node;
    s.placement.Occupy(tenant.pod, &assignment.request, tenant.slurm_node, tenant.node);
  }
  if (!fit.volume_steps.empty() && s.Due(w, tenant.volumes_due)) {
    tenant.volumes_due = s.now + kBetweenVolumeWrites;
    s.Due(w, tenant.volumes_due);
    for (const VolumeStep& step : fit.volume_steps) s.actions.emplace_back(PrepareVolume{step});
  }
  if (fit.verdict != Verdict::kFits) {
    fit.why = fmt::format("node {}: {}", assignment.slurm_node, fit.why);
    s.review.waiting.insert(w.key);
  }
  return fit;
}

bool CanBindNow(State& s, Workload& w, const Tenant& tenant) {
  // A write in flight would change the resource version that the Binding names.
  return !tenant.writing && s.Due(w, tenant.bind_backoff.Until());
}

void Bind(State& s, Workload& w, const Placeholder& p, Tenant& tenant) {
  tenant.stage = Stage::kBinding;
  tenant.job = p.identity.id;
  tenant.offered_version = tenant.pod->resource_version;
  s.actions.emplace_back(BindPod{tenant.pod,
                                 tenant.node,
                                 {s.installation, w.key, tenant.job, tenant.slurm_node},
                                 tenant.first_seen});
}

// No pod is on the job yet: bind all, or none.
void BindTogether(State& s, Workload& w, Placeholder& p) {
  if (!IsWhole(w, p)) return;
  if (p.phase == Placeholder::Phase::kReady && !KnowsItsNeighbours(s, p, *p.request)) return;
  std::vector<Assignment> assignments = Assign(w, p);
  if (assignments.size() < p.planned_for.size()) return;
  std::string waiting_for;
  bool writable = true;
  for (Assignment& assignment : assignments) {
    assignment.request = *p.request;
    if (!Covers(p, *assignment.tenant->pod)) return GiveBack(s, w, p, "the pod was resized");
    const Fit fit = Reserve(s, w, assignment);
    if (fit.verdict != Verdict::kFits) waiting_for = fit.why;
    // A node that is still booting may yet turn out to fit.
    if (fit.verdict == Verdict::kNo && !p.job.starting) return GiveBack(s, w, p, fit.why);
    writable = CanBindNow(s, w, *assignment.tenant) && writable;
  }
  Settle(s, p);
  if (p.phase == Placeholder::Phase::kStarting) {
    SayStarting(s, w, p,
                p.job.starting ? "Slurm is booting the node, or running the Prolog"
                               : "waiting for the job's script to start");
  } else if (!waiting_for.empty()) {
    if (s.Due(w, p.ready_since + s.config.scheduler.node_wait_timeout)) {
      return GiveBack(s, w, p, waiting_for);
    }
    SayStarting(s, w, p, waiting_for);
  } else if (writable) {
    for (const Assignment& assignment : assignments) Bind(s, w, p, *assignment.tenant);
  }
}

// The gang is running, or partly so: each waiting member takes a free node when it can.
void BindLatecomers(State& s, Workload& w, Placeholder& p) {
  const std::vector<Tenant*> waiting = WaitingTenants(w);
  if (waiting.empty() || !IsGang(w.key) || p.phase != Placeholder::Phase::kReady) return;
  const std::uint32_t job = p.identity.id.value;
  std::vector<Assignment> assignments = Assign(w, p);
  if (assignments.size() < waiting.size()) {
    w.notice = Notice{
        "SunkGangWaiting",
        fmt::format("Waiting for another member of the gang to leave its node in Slurm job {}",
                    job)};
  }
  if (assignments.empty() || !s.Due(w, w.backoff.Until())) return;
  if (!OwnerIsRead(s, w, *waiting.front()->pod)) return;
  if (const Job* parent = s.Listed(p.parent)) w.parent = *parent;
  for (Assignment& assignment : assignments) {
    Tenant& tenant = *assignment.tenant;
    const auto request = RequestOfNewcomer(s, w, p, tenant);
    if (!request) {
      w.notice = Notice{"SunkGangValidationFailed",
                        fmt::format("Pod {} cannot join its gang in Slurm job {}: {}",
                                    tenant.pod->name, job, request.error())};
      continue;
    }
    assignment.request = p.request.value_or(*request);
    const Fit fit = Reserve(s, w, assignment);
    if (fit.verdict != Verdict::kFits) {
      SayStarting(s, w, p, fit.why);
    } else if (CanBindNow(s, w, tenant)) {
      Bind(s, w, p, tenant);
    }
  }
}

}  // namespace

bool Covers(const Placeholder& p, const Pod& pod) {
  constexpr std::int64_t kMebibyte = 1 << 20;
  const std::int64_t nodes = std::max<std::int64_t>(std::ssize(p.job.nodes), 1);
  const std::int64_t cpus = p.request ? p.request->cpus : p.job.cpus / nodes;
  const std::int64_t memory_mib = p.request ? p.request->memory_mib : p.job.memory_mib_per_node;
  return AmountOf(pod.requests, "cpu").RoundedUp() <= cpus &&
         (memory_mib == 0 ||
          AmountOf(pod.requests, "memory").RoundedUp() <= memory_mib * kMebibyte);
}

bool IsWhole(const Workload& w, const Placeholder& p) {
  return std::all_of(p.planned_for.begin(), p.planned_for.end(),
                     [&](const PodUid& uid) { return w.tenants.contains(uid); });
}

void AdvanceBinding(State& s, Workload& w, Placeholder& p) {
  if (p.parent_ended) return;
  // Slurm may have ended the job since it last answered.
  if (!s.SlurmProblem().empty()) {
    w.notice = OutageNotice(s);
    return;
  }
  if (p.unlisted) return;
  if (!WaitingTenants(w).empty() && !s.Due(w, p.held_until)) {
    w.notice = Notice{
        "SunkGangWaiting",
        fmt::format("Waiting until {}: a member that was force-deleted while Berth was away could "
                    "run in Slurm job {} until then",
                    FormatTime(p.held_until), p.identity.id.value)};
    return;
  }
  if (IsCommitted(w, p)) {
    BindLatecomers(s, w, p);
  } else {
    BindTogether(s, w, p);
  }
}

void Handle(State& s, const BindAnswered& event) {
  Tenant* tenant = s.Find(event.pod->uid);
  if (event.result) {
    s.Report(LogLevel::kInfo, "bound pod",
             {{"pod", event.pod->FullName()},
              {"job", std::to_string(event.mark.job.value)},
              {"node", event.node}});
    s.actions.emplace_back(
        RecordEvent{event.pod, false, "Scheduled",
                    fmt::format("Successfully assigned {} to {}, as Slurm job {}",
                                event.pod->FullName(), event.node, event.mark.job.value)});
  }
  // The watch may have told first.
  if (tenant == nullptr || tenant->stage != Stage::kBinding) return;
  Workload& w = s.workloads.at(s.workload_of.at(event.pod->uid));
  s.Touch(w.key);
  if (event.result) {
    tenant->stage = Stage::kBound;
    if (Placeholder* p = s.Find(w.key, tenant->job)) p->served = true;
    w.backoff.Reset();
    return;
  }
  const bool superseded = tenant->pod->resource_version > tenant->offered_version;
  tenant->stage = superseded ? Stage::kWaiting : Stage::kInDoubt;
  tenant->bind_backoff.Fail(s.now, event.conflict ? Duration(5) : Duration(250), w.Spread());
  if (!event.conflict) {
    w.notice = Notice{"FailedScheduling",
                      fmt::format("Binding to node {} failed, and will be tried again: {}",
                                  event.node, event.result.error())};
  }
}

}  // namespace berth::core
