#include "scheduler/sim/fake_slurm.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace berth::sim {

FakeSlurm::FakeSlurm(Timeline& timeline)
    : guarded(timeline.Percent(70)),
      has_prolog(timeline.Percent(30)),
      timeline_(timeline),
      min_job_age_(timeline.Percent(50) ? 5 : 300),
      max_job_id_(timeline.Percent(30) ? 16 : 1000) {
  for (const std::string name : {"n1", "n2", "n3", "n4"}) {
    nodes[name] = {.name = name, .partitions = {"all"}, .cpus = kNodeCpus, .memory_mib = 8192};
  }
}

JobId FakeSlurm::NextId() {
  if (last_id_.value >= max_job_id_) last_id_ = {};
  do {
    ++last_id_.value;
  } while (jobs.contains(last_id_));
  return last_id_;
}

JobPtr FakeSlurm::Submit(const Submission& submission) {
  const JobRequest& request = submission.request;
  const Job job{.id = NextId(),
                .kind = submission.kind,
                .user_id = request.user_id,
                .group_id = request.group_id,
                .cpus = request.cpus * request.min_nodes,
                .memory_mib_per_node = request.memory_mib,
                .partition = "all",
                .comment = submission.comment,
                .submitted = std::chrono::floor<Seconds>(timeline_.Now())};
  const JobPtr added = jobs[job.id] = last_with_id[job.id] =
      std::make_shared<SlurmJob>(SlurmJob{job, submission, core::ReadJobMark(job.comment)});
  timeline_.Trace("slurm: job {} submitted {}", job.id.value, job.comment);
  if (job.kind == PlaceholderKind::kAllocation) Start(added);
  SchedulePass();
  return added;
}

bool FakeSlurm::HasRoom(const SlurmNode& node, const Submission& submission) const {
  if (node.drained || node.down || std::ranges::count(submission.excluded, node.name) > 0) {
    return false;
  }
  std::uint32_t used = 0;
  for (const auto& [id, other] : jobs) {
    if (!other->held.contains(node.name)) continue;
    if (other->job.completing) return false;
    used += other->submission.request.cpus;
  }
  return used + submission.request.cpus <= kNodeCpus;
}

void FakeSlurm::Start(const JobPtr& record) {
  Job& job = record->job;
  std::vector<std::string> chosen;
  for (const auto& [name, node] : nodes) {
    if (HasRoom(node, record->submission)) chosen.push_back(name);
  }
  if (chosen.size() < record->submission.request.min_nodes) {
    job.reason = "Resources";
    return;
  }
  chosen.resize(record->submission.request.min_nodes);
  job.state = JobState::kRunning;
  job.reason.clear();
  job.nodes = chosen;
  job.starting = has_prolog;
  record->held = {chosen.begin(), chosen.end()};
  record->was_ready = !has_prolog;
  timeline_.Trace("slurm: job {} starts on {}", job.id.value, fmt::join(chosen, ","));
  timeline_.After(timeline_.UpTo(Seconds(3)), [this, record] {
    if (record->job.Ended()) return;
    record->job.starting = false;
    record->was_ready = true;
    if (!record->mark || record->job.kind != PlaceholderKind::kBatch) return;
    for (std::size_t script = 0; script < record->held.size(); ++script) {
      ask_hold(*record, [](std::optional<bool>) {});
    }
  });
}

void FakeSlurm::SchedulePass() {
  timeline_.After(timeline_.UpTo(Seconds(1)), [this] {
    for (const auto& [id, record] : jobs) {
      if (record->job.state == JobState::kPending) Start(record);
    }
  });
}

void FakeSlurm::End(const JobPtr& record, JobState state) {
  Job& job = record->job;
  if (job.Ended()) return;
  timeline_.Trace("slurm: job {} ends{}", job.id.value, record->ended_by_berth ? " (Berth)" : "");
  job.state = state;
  job.starting = false;
  job.end = std::chrono::floor<Seconds>(timeline_.Now());
  job.completing = !record->held.empty();
  if (!job.completing) ForgetLater(record);
  for (const std::string& node : job.nodes) {
    timeline_.After(timeline_.UpTo(Duration(50)), [=, this] {
      const bool holds = record->mark && record->mark->installation != "other";
      holds ? Hold(record, node, timeline_.Now()) : Free(record, node);
    });
  }
}

// slurmctld ends such an allocation if its write fails, and may serve other calls first.
void FakeSlurm::Undeliverable(const JobPtr& record) {
  if (record->job.kind != PlaceholderKind::kAllocation || timeline_.Percent(50)) return;
  timeline_.After(timeline_.UpTo(Seconds(4)), [this, record] {
    if (record->job.Ended()) return;
    record->ended_by_berth = true;
    End(record, record->job.state == JobState::kPending ? JobState::kCancelled : JobState::kFailed);
  });
}

// What scheduler/node/berth-epilog does.
void FakeSlurm::Hold(const JobPtr& record, const std::string& node, Time heard) {
  if (nodes.at(node).down) return Free(record, node);
  if (!guarded && timeline_.Now() >= *record->job.end + kKillWait) {
    record->script_killed = timeline_.Now();
    return Free(record, node);
  }
  if (guarded && timeline_.Now() > heard + kKillWait && !nodes.at(node).drained) {
    Drain(node, fmt::format("{}{}", core::kDrainReasonPrefix, record->job.id.value));
    return Free(record, node);
  }
  ask_hold(*record, [=, this](std::optional<bool> released) {
    if (released == true) return Free(record, node);
    const Time last_heard = released ? timeline_.Now() : heard;
    timeline_.After(Duration(700), [=, this] { Hold(record, node, last_heard); });
  });
}

void FakeSlurm::Free(const JobPtr& record, const std::string& node) {
  timeline_.Trace("slurm: job {} frees {}", record->job.id.value, node);
  record->held.erase(node);
  record->job.completing = !record->held.empty();
  if (!record->job.completing) ForgetLater(record);
  SchedulePass();
}

void FakeSlurm::ForgetLater(const JobPtr& record) {
  timeline_.After(min_job_age_, [this, id = record->job.id] { jobs.erase(id); });
}

void FakeSlurm::Exclude(const JobPtr& record, std::vector<std::string> excluded) {
  record->submission.excluded = std::move(excluded);
  SchedulePass();
}

JobPtr FakeSlurm::Find(JobId id) const {
  const auto found = jobs.find(id);
  return found == jobs.end() ? nullptr : found->second;
}

core::JobList FakeSlurm::List() const {
  auto list = std::make_shared<std::vector<Job>>();
  list->reserve(jobs.size());
  // A list does not always show that a Prolog is running.
  for (const auto& [id, record] : jobs) list->emplace_back(record->job).starting = false;
  return list;
}

core::SlurmCluster FakeSlurm::Describe() const {
  core::SlurmCluster cluster{{.kill_wait = kKillWait,
                              .has_prolog = has_prolog,
                              .prolog_runs_at_allocation = has_prolog,
                              .default_partition = "all"}};
  if (guarded) cluster.settings.epilogs = {"berth-epilog"};
  for (const auto& [name, node] : nodes) cluster.nodes.push_back(node);
  return cluster;
}

void FakeSlurm::Drain(const std::string& node, const std::string& reason) {
  timeline_.Trace("slurm: {} drained: {}", node, reason);
  nodes.at(node).drained = true;
  nodes.at(node).reason = reason;
}

void FakeSlurm::Resume(const std::string& name) {
  timeline_.Trace("slurm: {} resumed", name);
  SlurmNode& node = nodes.at(name);
  node.drained = node.down = false;
  node.reason.clear();
  SchedulePass();
}

void FakeSlurm::Fail(const std::string& node) {
  timeline_.Trace("slurm: {} fails", node);
  nodes.at(node).down = true;
  nodes.at(node).reason = "Not responding";
  for (const auto& [id, record] : jobs) {
    if (record->held.contains(node)) End(record, JobState::kNodeFailed);
  }
}

}  // namespace berth::sim
