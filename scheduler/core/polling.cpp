#include <algorithm>

#include "scheduler/core/placeholder_kind.h"
#include "scheduler/core/steps.h"

namespace berth::core {
namespace {

// Publishing gets no answer, so it is repeated in case it was lost.
constexpr Seconds kRepublishAfter{30};
// Only a list shows that a job was suspended or forgotten, so their cost cannot delay them longer.
constexpr Duration kLongestRest{2000};

bool Begin(const State& s, Poll& poll) {
  if (poll.asking || s.now < std::max(poll.due, poll.backoff.Until())) return false;
  poll.asking = true;
  poll.asked_at = s.now;
  return true;
}

// `source` is one of those that make up SlurmProblem.
void SetProblem(State& s, std::string& source, const std::string& problem) {
  const bool was_failing = !s.SlurmProblem().empty();
  source = problem;
  if (was_failing != s.SlurmProblem().empty()) return;
  if (was_failing) {
    s.Report(LogLevel::kInfo, "Slurm answers again", {});
  } else {
    s.Report(LogLevel::kError, "Slurm does not answer", {{"error", problem}});
  }
  s.TouchAll();
}

// Returns whether Slurm answered.
template <typename T>
bool Finish(State& s, Poll& poll, const SlurmResult<T>& result) {
  poll.asking = false;
  poll.due = s.now + s.config.scheduler.poll_interval;
  SetProblem(s, poll.problem, result ? "" : result.error().message);
  if (result) {
    poll.backoff.Reset();
  } else {
    poll.backoff.Fail(s.now, Duration(500), 0, Seconds(4));
  }
  return result.has_value();
}

// An earlier Berth may have sent a Binding for any job that has had nodes, and it may yet land.
void DoubtEarlierBindings(State& s) {
  for (const Job& job : *s.jobs) {
    const auto mark = s.OwnMark(job);
    Workload* w = mark && !job.nodes.empty() ? s.Find(mark->key) : nullptr;
    if (w == nullptr || s.config.observe) continue;
    for (Tenant* tenant : WaitingTenants(*w)) {
      tenant->stage = Tenant::Stage::kInDoubt;
      tenant->job = job.id;
      tenant->offered_version = tenant->pod->resource_version;
    }
  }
}

void NoteNativeGpus(State& s) {
  std::vector<NativeGpus> holdings;
  for (const Job& job : *s.jobs) {
    const bool holds = job.Ended() ? job.completing : job.state != JobState::kPending;
    if (!holds || job.gpus_per_node == 0) continue;
    // Only a placeholder that Berth really has counts as one: anybody can forge a mark.
    const auto mark = s.OwnMark(job);
    const Workload* w = mark ? s.Find(mark->key) : nullptr;
    const bool submitting = w != nullptr && w->intake == Workload::Intake::kSubmitting;
    if (submitting || (w != nullptr && w->placeholders.contains(job.id))) continue;
    if (mark && (job.Ended() || s.just_ended.contains(job.id))) continue;
    for (const std::string& node : job.nodes) {
      holdings.push_back({node, job.user_id, job.gpus_per_node});
    }
  }
  s.placement.SetNativeGpus(std::move(holdings));
}

void ObserveSettings(State& s, const SlurmSettings& settings) {
  if (s.settings != settings) {
    s.settings = settings;
    s.placement.SetDefaultPartition(settings.default_partition);
    const KindChoice choice = ChooseKind(settings);
    s.kind = s.config.placeholder.kind.value_or(choice.kind);
    const bool unguarded = s.kind == PlaceholderKind::kAllocation && choice.kind != s.kind;
    const bool chosen = !s.config.placeholder.kind || unguarded;
    s.Report(unguarded ? LogLevel::kWarning : LogLevel::kInfo, "read Slurm's configuration",
             {{"version", settings.version},
              {"kill_wait", std::to_string(s.KillWait().count()) + "s"},
              {"placeholder_kind", std::string(NameOf(s.kind))},
              {"why", std::string(chosen ? choice.why : "placeholder.kind says so")}});
    s.published_at = Time();
    for (auto& [key, w] : s.workloads) w.backoff.Interrupt();
    s.TouchAll();
  }
  if (s.now < s.published_at + kRepublishAfter || s.config.observe) return;
  s.published_at = s.now;
  PublishStatus status{settings, s.kind};
  status.settings.kill_wait = s.KillWait();
  s.actions.emplace_back(std::move(status));
}

void ObserveNodes(State& s, const std::vector<SlurmNode>& nodes, Ticket ticket) {
  s.placement.SetSlurmNodes(nodes);
  std::set<std::string_view> listed;
  for (const SlurmNode& seen : nodes) {
    listed.insert(seen.name);
    NodeState& node = s.nodes[seen.name];
    if (!node.calling && ticket > node.changed_at) ObserveNode(s, node, seen);
    AdvanceDrain(s, node);
  }
  std::erase_if(s.nodes, [&](const auto& entry) {
    return !listed.contains(entry.first) && !entry.second.calling && entry.second.stuck.empty();
  });
}

}  // namespace

void AdvancePolls(State& s) {
  if (!s.synced) return;
  if (Begin(s, s.cluster_poll)) s.actions.emplace_back(ReadCluster{s.NextTicket()});
  // The first list is judged by the nodes and the settings, so it comes after them.
  if (s.settings && Begin(s, s.job_poll)) s.actions.emplace_back(ListJobs{s.NextTicket()});
}

void Handle(State& s, const JobsListed& event) {
  if (!Finish(s, s.job_poll, event.jobs)) return;
  if (s.stall_over_at && event.ticket > *s.stall_over_at) SetProblem(s, s.stall, "");
  // A long list holds the controller's lock, so Berth spends at most a twentieth of its time on
  // them, or a fifth while a pod depends on the next.
  const Duration took = s.now - s.job_poll.asked_at;
  s.job_poll.due = std::max(s.job_poll.due, s.now + std::min(took * 19, kLongestRest));
  s.job_poll.backoff.Delay(s.now + std::min(took * 4, kLongestRest));
  if (std::exchange(s.list_again, false)) s.ListJobsWithin(Duration(0));
  s.jobs = *event.jobs;
  s.jobs_ticket = event.ticket;
  const bool first = !s.recovered_at;
  if (first) {
    s.recovered_at = s.now;
    DoubtEarlierBindings(s);
    s.TouchAll();
  }
  NoteOrphans(s, /*inherited=*/first);
  ObserveListing(s);
  NoteNativeGpus(s);
  Sweep(s);
  if (first) {
    s.Report(LogLevel::kInfo, "recovered",
             {{"workloads", std::to_string(s.workloads.size())},
              {"unclaimed_jobs", std::to_string(s.orphans.size())}});
  }
}

void Handle(State& s, const ClusterRead& event) {
  if (!Finish(s, s.cluster_poll, event.cluster)) return;
  ObserveSettings(s, event.cluster->settings);
  ObserveNodes(s, event.cluster->nodes, event.ticket);
  PublishNodeConditions(s);
}

void Handle(State& s, const SlurmStalled& event) {
  if (!event.problem.empty()) {
    s.stall_over_at.reset();
    return SetProblem(s, s.stall, event.problem);
  }
  // An answer that hung on its way back is as old as the stall, so only a new list ends it.
  s.stall_over_at = s.NextTicket();
  s.ListJobsWithin(Duration(0));
}

}  // namespace berth::core
