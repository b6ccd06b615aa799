#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

using Intake = Workload::Intake;

// Slurm allocates under one lock, so more would only wait there while their exclusions went stale.
constexpr int kSubmissionsAtOnce = 4;

bool HasUnfinishedBusiness(const Workload& w) {
  const bool has_job = std::any_of(w.placeholders.begin(), w.placeholders.end(), [](auto& entry) {
    return entry.second.Live() || !(entry.second.gone || entry.second.job.Ended());
  });
  return has_job || std::any_of(w.tenants.begin(), w.tenants.end(), [](const auto& entry) {
           const Tenant::Stage stage = entry.second.stage;
           return stage == Tenant::Stage::kBinding || stage == Tenant::Stage::kInDoubt;
         });
}

Placeholder PlaceholderFor(const State& s, const Workload& w, const Proposal& proposal) {
  Placeholder p{.identity = {.installation = s.installation, .key = w.key},
                .phase = Placeholder::Phase::kQueued,
                .request = proposal.request,
                .within = proposal.within,
                .since = s.now,
                .parent = proposal.parent};
  for (const PodPtr& pod : proposal.pods) p.planned_for.insert(pod->uid);
  return p;
}

// Takes over a job that an earlier Berth, or a call that got no answer, made for this workload.
bool Adopt(State& s, Workload& w, const Proposal& proposal) {
  const JobRequest& request = proposal.request;
  const auto [first, last] = s.orphans_by_key.equal_range(w.key);
  for (auto entry = first; entry != last; ++entry) {
    const Orphan& orphan = s.orphans.at(entry->second);
    const Job job = orphan.job;
    // Anybody can forge a mark, but not the owner.
    const bool matches = job.user_id == request.user_id && orphan.mark.parent == proposal.parent &&
                         job.cpus >= request.cpus * request.min_nodes;
    const bool usable = job.state == JobState::kPending ||
                        (job.state == JobState::kRunning && job.nodes.size() >= request.min_nodes);
    if (!matches || !usable || orphan.ending) continue;
    Placeholder& p = w.placeholders[job.id] = PlaceholderFor(s, w, proposal);
    p.identity = {job.id, s.installation, w.key, job.submitted};
    p.job = job;
    p.adopted = p.excluded_unknown = true;
    p.changed_at = s.NextTicket();
    // The list may be old, and the guard may have been let go since. Only a new read can tell.
    p.look_wanted = job.state == JobState::kRunning;
    if (IsGang(w.key) && orphan.may_have_pod) p.held_until = orphan.due;
    ForgetOrphan(s, job.id, w.key);
    s.Report("adopted placeholder", w, job.id);
    s.Touch(w.key);
    return true;
  }
  return false;
}

// An orphan that could not be adopted must have ended before its successor is made.
bool AwaitsEndOfOrphan(const State& s, const Workload& w) {
  const auto [first, last] = s.orphans_by_key.equal_range(w.key);
  return std::any_of(first, last, [&](const auto& entry) {
    const Orphan& orphan = s.orphans.at(entry.second);
    return orphan.ending && !orphan.job.Ended();
  });
}

Submission SubmissionFor(const State& s, const Workload& w, const Proposal& proposal,
                         std::vector<std::string> excluded) {
  const Pod& first = *proposal.pods.front();
  JobMark mark{.installation = s.installation,
               .key = w.key,
               .ns = first.ns,
               .pod = IsGang(w.key) ? "" : first.name,
               .parent = proposal.parent};
  for (const PodPtr& pod : proposal.pods) {
    mark.grace_period = std::max(mark.grace_period, pod->grace_period);
  }
  // A guard must outwait a change of leader before it concludes that Berth is down.
  const Seconds patience = std::max(s.settings->kill_wait, Seconds(10));
  return {
      .request = proposal.request,
      .kind = s.kind,
      .comment = MarkComment(proposal.request.comment, mark),
      .excluded = std::move(excluded),
      .environment = {
          fmt::format("SPANK_BERTH_HOLD={}", fmt::join(s.config.placeholder.hold_endpoints, " ")),
          "SPANK_BERTH_KEY=" + w.key.value,
          fmt::format("SPANK_BERTH_WAIT={}", patience.count()),
      }};
}

void Submit(State& s, Workload& w, const Proposal& proposal) {
  Feasibility feasible = s.placement.Evaluate(proposal.pods, proposal.request, proposal.within,
                                              /*heed_unsettled=*/true);
  if (feasible.verdict == Feasibility::Verdict::kContended) {
    w.in_line = true;
    s.contended.push_back(w.key);
    return;
  }
  if (feasible.verdict == Feasibility::Verdict::kInfeasible) {
    w.notice = Notice{"FailedScheduling",
                      WithUnavailableNodes(s, std::move(feasible.summary), proposal.request)};
    s.review.waiting.insert(w.key);
    return;
  }
  w.intake = Intake::kSubmitting;
  ++s.submitting;
  w.submitted = std::make_unique<Placeholder>(PlaceholderFor(s, w, proposal));
  w.submitted->excluded = feasible.excluded;
  w.submitted->exclusion_summary = std::move(feasible.summary);
  Submission submission = SubmissionFor(s, w, proposal, std::move(feasible.excluded));
  if (s.config.observe) {
    s.actions.emplace_back(TestJob{w.key, std::move(submission)});
    return;
  }
  s.placement.Expect(proposal.pods.front(), proposal.request, submission.excluded);
  w.submitted->expected = proposal.pods.front()->uid;
  ++s.unsettled;
  s.actions.emplace_back(SubmitJob{w.key, std::move(submission)});
}

// Slurm's errors name a field, but not its value.
std::string Describe(const JobRequest& request) {
  std::string text =
      fmt::format("user-id {}, {} CPUs, {} MiB", request.user_id, request.cpus, request.memory_mib);
  if (request.gpus > 0) text += fmt::format(", {} GPUs", request.gpus);
  if (request.min_nodes > 1) text += fmt::format(" on each of {} nodes", request.min_nodes);
  const std::pair<std::string_view, std::string_view> settings[] = {
      {"GPU type", request.gpu_type},
      {"partition", request.partition},
      {"account", request.account},
      {"qos", request.qos},
      {"reservation", request.reservation},
      {"wckey", request.wckey},
      {"constraints", request.constraints},
      {"prefer", request.prefer},
      {"licenses", request.licenses},
      {"required-nodes", request.required_nodes},
      {"excluded-nodes", request.excluded_nodes},
  };
  for (const auto& [name, value] : settings) {
    if (!value.empty()) text += fmt::format(", {} \"{}\"", name, value);
  }
  return text;
}

void Rejected(State& s, Workload& w, const std::string& why) {
  std::string message = fmt::format(
      "Slurm rejected the placeholder job: {}. It asked for {}. Check these against sinfo and "
      "sacctmgr; Berth tries again when the pod is edited, and from time to time",
      why, Describe(*w.submitted->request));
  const std::string topic = message;
  if (!w.submitted->exclusion_summary.empty()) message += ". " + w.submitted->exclusion_summary;
  Postpone(
      s, w,
      {"SlurmJobSubmitFailed", WithUnavailableNodes(s, message, *w.submitted->request), topic});
}

Workload& Answered(State& s, const WorkloadKey& key) {
  Workload& w = s.workloads.at(key);
  w.intake = Intake::kIdle;
  --s.submitting;
  s.Touch(key);
  return w;
}

}  // namespace

void AdvanceIntake(State& s, Workload& w) {
  const bool under_way = w.intake == Intake::kSubmitting || w.in_line;
  if (w.intake == Intake::kObserved || (under_way && s.SlurmProblem().empty())) return;
  if (WaitingTenants(w).empty() || HasUnfinishedBusiness(w)) return;
  if (!s.SlurmProblem().empty()) {
    w.notice = OutageNotice(s);
    return;
  }
  if (!s.recovered_at || !s.Due(w, w.backoff.Until())) return;
  if (s.submitting >= kSubmissionsAtOnce) {
    w.in_line = true;
    s.line.push_back(w.key);
    return;
  }
  const auto proposal = Propose(s, w);
  if (!proposal) return;
  if (Adopt(s, w, *proposal)) {
    w.intake = Intake::kIdle;
  } else if (w.intake != Intake::kVerifying && !AwaitsEndOfOrphan(s, w)) {
    Submit(s, w, *proposal);
  }
}

void AdmitNextInLine(State& s) {
  if (s.unsettled == 0) {
    s.line.insert(s.line.begin(), s.contended.begin(), s.contended.end());
    s.contended.clear();
  }
  while (s.dirty.empty() && !s.line.empty() && s.submitting < kSubmissionsAtOnce) {
    if (Workload* w = s.Find(s.line.front())) {
      w->in_line = false;
      s.Touch(w->key);
    }
    s.line.pop_front();
  }
}

void Settle(State& s, Placeholder& p) {
  if (!p.expected) return;
  s.placement.Settle(*std::exchange(p.expected, std::nullopt));
  --s.unsettled;
  if (s.contended.empty()) return;
  s.line.push_front(s.contended.front());
  s.contended.pop_front();
}

void Handle(State& s, const JobSubmitted& event) {
  Workload& w = Answered(s, event.key);
  if (event.job) {
    const JobId id = event.job->id;
    // Slurm has lost its state and counts from the start again: the earlier job is no more.
    if (Placeholder* earlier = s.Find(w.key, id)) Settle(s, *earlier);
    Placeholder& p = w.placeholders[id] = std::move(*std::exchange(w.submitted, nullptr));
    p.identity.id = id;
    p.changed_at = s.NextTicket();
    ForgetOrphan(s, id, w.key);
    w.notice.reset();
    s.Report("submitted placeholder", w, id,
             {{"partition", event.job->partition}, {"user", std::to_string(event.job->user_id)}});
    ObserveJob(s, w, p, &*event.job, s.NextTicket(), Evidence::kSubmission);
    return;
  }
  Settle(s, *w.submitted);
  const SlurmError& error = event.job.error();
  if (error.kind == SlurmError::Kind::kRefused) return Rejected(s, w, error.message);
  // A stalled controller may take up the call and the next list in either order. Hence two lists.
  w.intake = Intake::kVerifying;
  w.verify_after = s.NextTicket();
  w.listings_to_verify = 2;
  Postpone(s, w,
           {"SlurmJobSubmitFailed",
            fmt::format("Slurm did not answer the submission: {}. Berth tries again once it knows "
                        "that no job was made",
                        error.message),
            "outage"});
}

void Handle(State& s, const JobTested& event) {
  Workload& w = Answered(s, event.key);
  if (!event.job) return Rejected(s, w, event.job.error().message);
  const JobRequest& request = *w.submitted->request;
  w.intake = Intake::kObserved;
  w.notice = Notice{
      "SlurmObserved",
      fmt::format("Berth would submit job {} as uid {}, for {} CPUs, {} MiB and {} GPUs on each of "
                  "{} nodes; Slurm would start it at {} on {}",
                  request.name, request.user_id, request.cpus, request.memory_mib, request.gpus,
                  request.min_nodes, FormatTime(event.job->start.value_or(s.now)),
                  fmt::join(event.job->nodes, ","))};
}

}  // namespace berth::core
