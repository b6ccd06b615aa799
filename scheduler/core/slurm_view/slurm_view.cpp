#include "scheduler/core/slurm_view/slurm_view.h"

#include <algorithm>

#include "bridge/policy/grace_period.h"
#include "bridge/policy/text.h"
#include "scheduler/core/slurm_view/placeholder_kind.h"

namespace berth::core {
namespace {

// Only a list shows that a job was suspended or forgotten, so their cost cannot delay them longer.
constexpr Duration kLongestRest{2000};
// Most jobs that start soon do so at Slurm's next pass, and one start is often followed by others.
constexpr Seconds kExpectStartsFor{10};

std::map<JobId, Job> JoinHeterogeneous(const std::vector<Job>& jobs) {
  std::map<JobId, std::vector<Job>> by_leader;
  for (const Job& job : jobs) {
    if (job.leader.value != 0) by_leader[job.leader].push_back(job);
  }
  std::map<JobId, Job> joined;
  for (auto& [leader, components] : by_leader) {
    Job whole = JoinComponents(std::move(components));
    joined.emplace(whole.id, std::move(whole));
  }
  return joined;
}

}  // namespace

void SlurmView::Advance() {
  if (!polling_) return;
  if (TryBegin(cluster_poll_)) context_.Ask(ReadCluster{context_.NextTicket()});
  // The first list is judged by the nodes and the settings, so it comes after them.
  if (settings_ && TryBegin(job_poll_)) context_.Ask(ListJobs{context_.NextTicket()});
}

std::optional<Time> SlurmView::NextDue() const {
  std::optional<Time> next;
  for (const Poll* poll : {&cluster_poll_, &job_poll_}) {
    if (!polling_ || poll->call.InFlight() || (poll == &job_poll_ && !settings_)) continue;
    const Time due = std::max(poll->due, poll->call.NotBefore());
    next = std::min(next.value_or(due), due);
  }
  return next;
}

void SlurmView::ListJobsWithin(Duration delay) {
  if (delay == Duration(0)) list_needed_after_ = context_.NextTicket();
  job_poll_.due = std::min(job_poll_.due, context_.Now() + delay);
}

void SlurmView::WatchQueuedJob(Time queued_since) {
  const Time now = context_.Now();
  const bool is_likely = now < std::max(queued_since, queue_moved_at_) + kExpectStartsFor;
  ListJobsWithin(is_likely ? kEagerPoll : std::max(kEagerPoll, list_is_cheap_at_ - now));
}

bool SlurmView::TryBegin(Poll& poll) {
  const Time now = context_.Now();
  if (poll.call.InFlight() || now < std::max(poll.due, poll.call.NotBefore())) return false;
  poll.call.Begin();
  poll.asked_at = now;
  return true;
}

void SlurmView::Finish(Poll& poll, const std::string& problem) {
  poll.due = context_.Now() + context_.config.scheduler.poll_interval;
  SetProblem(poll.problem, problem);
  if (problem.empty()) {
    poll.call.Succeed();
  } else {
    poll.call.Fail(context_.Now(), Duration(500), Seconds(4));
  }
}

// `source` is one of those that make up Problem.
void SlurmView::SetProblem(std::string& source, const std::string& problem) {
  const bool was_failing = !Problem().empty();
  source = problem;
  if (was_failing != Problem().empty()) return;
  if (was_failing) {
    context_.Log(LogLevel::kInfo, "Slurm answers again");
  } else {
    context_.Log(LogLevel::kError, "Slurm does not answer", {{"error", problem}});
  }
  context_.agenda.TouchEverything();
}

bool SlurmView::Handle(const JobsListed& event) {
  Finish(job_poll_, event.jobs ? "" : event.jobs.error().message);
  if (!event.jobs) return false;
  if (stall_over_at_ && event.ticket > *stall_over_at_) SetProblem(stall_, "");
  // A long list holds the controller's lock, so Berth spends at most a twentieth of its time on
  // them, or a fifth while a pod depends on the next.
  const Time now = context_.Now();
  const Duration took = now - job_poll_.asked_at;
  list_is_cheap_at_ = now + std::min(took * 19, kLongestRest);
  job_poll_.due = std::max(job_poll_.due, list_is_cheap_at_);
  job_poll_.call.Delay(now + std::min(took * 4, kLongestRest));
  if (event.ticket < list_needed_after_) job_poll_.due = now;
  if (jobs_ != *event.jobs) heterogeneous_ = JoinHeterogeneous(**event.jobs);
  jobs_ = *event.jobs;
  list_ticket_ = event.ticket;
  list_asked_at_ = job_poll_.asked_at;
  if (!recovered_at_) {
    recovered_at_ = now;
    context_.agenda.TouchEverything();
  }
  return true;
}

bool SlurmView::Handle(const ClusterRead& event) {
  Finish(cluster_poll_, event.cluster ? "" : event.cluster.error().message);
  if (!event.cluster) return false;
  if (settings_ != event.cluster->settings) ObserveSettings(event.cluster->settings);
  reservations_ = event.cluster->reservations;
  return true;
}

std::uint32_t SlurmView::DefaultMinutesIn(const std::string& partitions) const {
  std::uint32_t least = kUnlimitedMinutes;
  for (const std::string& name :
       text::Split(partitions.empty() ? settings_->default_partition : partitions)) {
    if (const SlurmPartition* it = FindPartition(name))
      least = std::min(least, it->default_minutes.value_or(it->max_minutes.value_or(least)));
  }
  return least;
}

const SlurmPartition* SlurmView::FindPartition(const std::string& name) const {
  const auto found = std::ranges::find(settings_->partitions, name, &SlurmPartition::name);
  return found == settings_->partitions.end() ? nullptr : &*found;
}

Ticket SlurmView::PartitionRulesChangedAt(const std::string& name) const {
  const auto found = partition_rules_changed_at_.find(name);
  return found == partition_rules_changed_at_.end() ? 0 : found->second;
}

void SlurmView::ObserveSettings(const SlurmSettings& settings) {
  for (const SlurmPartition& partition : settings.partitions) {
    const SlurmPartition* before = settings_ ? FindPartition(partition.name) : nullptr;
    if (before &&
        (before->access != partition.access || before->max_minutes != partition.max_minutes)) {
      partition_rules_changed_at_[partition.name] = context_.NextTicket();
    }
  }
  const auto& configured = context_.config.placeholder.kind;
  const KindChoice choice = ChooseKind(settings);
  settings_ = settings;
  kind_ = configured.value_or(choice.kind);
  context_.placement.SetDefaultPartition(settings.default_partition,
                                         !settings.job_submit_plugins.empty());
  const bool lacks_guard = LacksGuard(context_.config, settings);
  context_.placement.SetHoldRules(settings, lacks_guard);
  if (lacks_guard) {
    context_.Log(LogLevel::kWarning, "no Epilog is the guard, so no pod gets a node with a slurmd");
  }
  const bool skips_prolog = kind_ == PlaceholderKind::kAllocation && choice.kind != kind_;
  context_.Log(skips_prolog ? LogLevel::kWarning : LogLevel::kInfo, "read Slurm's configuration",
               {{"version", settings.version},
                {"kill_wait", std::to_string(KillWait().count()) + "s"},
                {"placeholder_kind", std::string(NameOf(kind_))},
                {"why", std::string(!configured || skips_prolog ? choice.why
                                                                : "placeholder.kind says so")}});
}

void SlurmView::Handle(const SlurmStalled& event) {
  if (!event.problem.empty()) {
    stall_over_at_.reset();
    return SetProblem(stall_, event.problem);
  }
  // An answer that hung on its way back is as old as the stall, so only a new list ends it.
  stall_over_at_ = context_.NextTicket();
  ListJobsWithin(Duration(0));
}

std::string SlurmView::CertainDefaultPartition() const {
  return settings_->job_submit_plugins.empty() ? settings_->default_partition : "";
}

Seconds SlurmView::LongestStop() const { return berth::LongestStop(context_.config, KillWait()); }

Seconds SlurmView::KillWait() const {
  return context_.config.slurm.kill_wait.value_or(settings_->kill_wait);
}

const Job* SlurmView::Listed(JobId id) const {
  if (!jobs_) return nullptr;
  const auto found = std::ranges::lower_bound(*jobs_, id, {}, &Job::id);
  return found != jobs_->end() && found->id == id ? &*found : nullptr;
}

const Job* SlurmView::ListedWhole(JobId id) const {
  const auto found = heterogeneous_.find(id);
  return found == heterogeneous_.end() ? Listed(id) : &found->second;
}

// A heterogeneous job is a batch job on any site.
bool SlurmView::ScriptHolds(const Job& job) const {
  return job.kind == PlaceholderKind::kBatch &&
         (!job.IsHeterogeneous() || kind_ == PlaceholderKind::kBatch);
}

const std::string& SlurmView::Problem() const {
  if (!job_poll_.problem.empty()) return job_poll_.problem;
  return cluster_poll_.problem.empty() ? stall_ : cluster_poll_.problem;
}

}  // namespace berth::core
