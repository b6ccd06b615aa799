#include "scheduler/sim/fake_slurm.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/model/hostlist.h"

namespace berth::sim {
namespace {

tl::unexpected<SlurmError> Refusal(std::string words) {
  return tl::unexpected(SlurmError{SlurmError::Kind::kRefused, std::move(words)});
}

}  // namespace

FakeSlurm::FakeSlurm(Timeline& timeline, const Site& site) : timeline_(timeline), site_(site) {
  for (const char* name : kNodeNames) {
    if (!site.HasSlurmd(name)) continue;
    nodes[name] = {.name = name,
                   .partitions = {"all"},
                   .cpus = kNodeSize.cpus,
                   .memory_mib = kNodeSize.memory_mib,
                   .gpus = kNodeSize.gpus,
                   .gres = {{"gpu", "", kNodeSize.gpus}}};
  }
}

JobId FakeSlurm::NextId() {
  if (last_id_.value >= site_.max_job_id) last_id_ = {};
  do {
    ++last_id_.value;
  } while (jobs.contains(last_id_) || is_awaited(last_id_));
  return last_id_;
}

SlurmResult<void> FakeSlurm::Judge(const Submission& submission, bool only_test) {
  const std::string words = refusal ? refusal(submission.request, only_test) : "";
  if (words.empty()) return {};
  if (!only_test) ++refused_submissions;
  return Refusal(words);
}

JobPtr FakeSlurm::Submit(const Submission& submission) {
  const JobRequest& request = submission.request;
  Job job{.id = NextId(),
          .kind = submission.kind,
          .user_id = request.user_id,
          .group_id = request.group_id,
          .node_count = request.min_nodes,
          .per_node = {request.cpus, request.memory_mib, request.gpus},
          .account = request.account,
          .partition = "all",
          .comment = submission.comment,
          .tag = submission.tag,
          .submitted = timeline_.ThisSecond(),
          .external = request.external};
  if (job_submit) job_submit(job);
  const JobPtr added = jobs[job.id] = history.emplace_back(
      std::make_shared<SlurmJob>(SlurmJob{job, submission, ReadJobMark(submission.comment)}));
  timeline_.Trace("slurm: job {} submitted {}", job.id.value, job.comment);
  if (job.kind == PlaceholderKind::kAllocation) Start(added);
  SchedulePass();
  return added;
}

bool FakeSlurm::HasRoom(const SlurmNode& node, const SlurmJob& record) const {
  const auto excluded = ExpandHostList(record.submission.excluded).value();
  if (node.drained || node.down || std::ranges::count(excluded, node.name) > 0) return false;
  // An external job may go to any node, but no other job to an external one.
  if (node.external && !record.job.external) return false;
  if (site_.oversubscribes) return true;
  NodeGrant used = record.job.per_node;
  for (const auto& [id, other] : jobs) {
    if (!other->held.contains(node.name)) continue;
    if (other->job.completing) return false;
    used.cpus += other->job.per_node.cpus;
    used.memory_mib += other->job.per_node.memory_mib;
    used.gpus += other->job.per_node.gpus;
  }
  return used.cpus <= node.cpus && used.memory_mib <= node.memory_mib && used.gpus <= node.gpus;
}

std::vector<std::uint32_t> FakeSlurm::FreeGpus(const std::string& node, std::uint32_t count) const {
  std::vector<std::uint32_t> free;
  for (std::uint32_t index = 0; index < nodes.at(node).gpus && free.size() < count; ++index) {
    const auto has_it = [&](const auto& entry) {
      const SlurmJob& other = *entry.second;
      return other.held.contains(node) && std::ranges::count(other.gpus.at(node), index) > 0;
    };
    if (std::ranges::none_of(jobs, has_it)) free.push_back(index);
  }
  return free;
}

void FakeSlurm::Start(const JobPtr& record) {
  Job& job = record->job;
  job.reason = limit ? limit(job) : "";
  if (!job.reason.empty()) return;
  std::vector<std::string> chosen;
  for (const auto& [name, node] : nodes) {
    if (HasRoom(node, *record)) chosen.push_back(name);
  }
  if (chosen.size() < job.node_count) {
    job.reason = "Resources";
    return;
  }
  chosen.resize(job.node_count);
  job.state = JobState::kRunning;
  job.reason.clear();
  job.start = timeline_.ThisSecond();
  job.nodes = record->granted = chosen;
  job.total = {job.per_node.cpus * chosen.size(), job.per_node.memory_mib * chosen.size(),
               job.per_node.gpus * chosen.size()};
  const bool has_prolog = site_.has_prolog && !job.external;
  job.starting = has_prolog && site_.reports_prolog;
  for (const std::string& node : chosen) record->gpus[node] = FreeGpus(node, job.per_node.gpus);
  record->held = {chosen.begin(), chosen.end()};
  record->was_ready = !has_prolog;
  timeline_.Trace("slurm: job {} starts on {}", job.id.value, fmt::join(chosen, ","));
  if (const auto minutes = record->submission.request.time_limit_minutes) {
    job.end = *job.start + std::chrono::minutes(*minutes);
    timeline_.After(*job.end - timeline_.Now(), [=, this] { End(record, JobState::kTimedOut); });
  }
  timeline_.After(timeline_.UpTo(Seconds(3)) + site_.least_prolog, [this, record] {
    if (record->job.Ended()) return;
    record->job.starting = false;
    record->was_ready = true;
    if (!record->mark || record->job.kind != PlaceholderKind::kBatch) return;
    for (const std::string& node : std::set(record->held)) SayStarted(record, node);
  });
}

void FakeSlurm::SayStarted(const JobPtr& record, const std::string& node) {
  if (record->job.Ended() || !record->held.contains(node)) return;
  ask_hold(*record, node, [=, this](std::optional<bool> enough) {
    if (enough != true) timeline_.After(Seconds(1), [=, this] { SayStarted(record, node); });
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
  job.end = timeline_.ThisSecond();
  if (job.external) {
    record->held.clear();
    SchedulePass();
  }
  job.completing = !record->held.empty();
  record->taken_back = record->taken_back.value_or(timeline_.Now());
  if (!job.completing) ForgetLater(record);
  for (const std::string& node : record->held) {
    timeline_.After(timeline_.UpTo(Duration(50)), [=, this] {
      const bool holds = record->mark && record->mark->installation == kInstallation;
      holds ? Hold(record, node, timeline_.Now()) : Free(record, node);
    });
  }
}

void FakeSlurm::GiveNotice(const JobPtr& record, Seconds grace_time) {
  Job& job = record->job;
  timeline_.Trace("slurm: job {} gets notice", job.id.value);
  job.preempting = true;
  job.end = std::min(job.end.value_or(Time::max()), timeline_.ThisSecond() + grace_time);
  timeline_.After(grace_time, [=, this] { End(record, JobState::kPreempted); });
}

void FakeSlurm::Suspend(const JobPtr& record) {
  timeline_.Trace("slurm: job {} is suspended", record->job.id.value);
  record->job.state = JobState::kSuspended;
  record->held.clear();
  record->taken_back = record->freed_unheld = timeline_.Now();
  SchedulePass();
}

void FakeSlurm::Shrink(const JobPtr& record, const std::string& node) {
  timeline_.Trace("slurm: job {} loses {}", record->job.id.value, node);
  record->held.erase(node);
  std::erase(record->job.nodes, node);
  record->job.node_count = record->job.nodes.size();
  record->taken_back = record->freed_unheld = timeline_.Now();
  SchedulePass();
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
  if (!site_.guarded && timeline_.Now() >= *record->job.end + kKillWait) {
    record->script_killed = record->freed_unheld = timeline_.Now();
    return Free(record, node);
  }
  if (site_.guarded && timeline_.Now() > heard + kKillWait && !nodes.at(node).drained) {
    Drain(node, fmt::format("{}{}", kDrainReasonPrefix, record->job.id.value));
    return Free(record, node);
  }
  ask_hold(*record, "", [=, this](std::optional<bool> released) {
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
  timeline_.After(site_.min_job_age, [this, record] {
    record->is_forgotten = true;
    jobs.erase(record->job.id);
  });
}

void FakeSlurm::Exclude(const JobPtr& record, const std::string& host_list) {
  record->submission.excluded = host_list;
  SchedulePass();
}

JobPtr FakeSlurm::Find(JobId id) const {
  const auto found = jobs.find(id);
  return found == jobs.end() ? nullptr : found->second;
}

Job FakeSlurm::Read(const SlurmJob& record) const {
  Job job = record.job;
  if (job.completing) job.nodes.assign(record.held.begin(), record.held.end());
  return job;
}

Job FakeSlurm::ReadInDetail(const SlurmJob& record) const {
  Job job = Read(record);
  if (job.state != JobState::kRunning || job.per_node.gpus == 0) return job;
  for (const std::string& node : job.nodes) {
    job.gres.push_back({{"gpu", "", job.per_node.gpus, record.gpus.at(node)}});
  }
  return job;
}

core::JobList FakeSlurm::List() const {
  auto list = std::make_shared<std::vector<Job>>();
  list->reserve(jobs.size());
  // A list does not always show that a Prolog is running.
  for (const auto& [id, record] : jobs) list->emplace_back(Read(*record)).starting = false;
  return list;
}

SlurmSettings FakeSlurm::Settings() const {
  SlurmSettings settings{.kill_wait = kKillWait,
                         .has_prolog = site_.has_prolog,
                         .prolog_runs_at_allocation = site_.has_prolog && site_.reports_prolog,
                         .default_partition = "all",
                         .job_submit_plugins = job_submit ? "lua" : "",
                         .limits_rate = site_.limits_rate,
                         .takes_users_from_callers = true};
  if (site_.external_nodes > 0) settings.partitions = {{"all"}};
  settings.has_external_nodes = !site_.too_old_for_external_nodes;
  if (site_.guarded) settings.epilogs = {"berth-epilog"};
  return settings;
}

SlurmResult<void> FakeSlurm::CreateNode(const ExternalNode& node) {
  if (nodes.contains(node.name)) return Refusal("Node is already in the table");
  if (nodes.size() >= site_.max_node_count)
    return Refusal("Unable to add node, node table is full");
  timeline_.Trace("slurm: {} is created, with {} CPUs", node.name, node.cpus);
  nodes[node.name] = {.name = node.name,
                      .address = node.address,
                      .cpus = node.cpus,
                      .memory_mib = node.memory_mib,
                      .gpus = node.gpus,
                      .gres = {{"gpu", node.gpu_type, node.gpus}},
                      .external = true,
                      .features = node.features,
                      .topology = node.topology};
  if (std::ranges::count(node.features, "all") > 0) nodes[node.name].partitions = {"all"};
  resumed_at[node.name] = timeline_.Now();
  SchedulePass();
  return {};
}

SlurmResult<void> FakeSlurm::DeleteNode(const std::string& name) {
  return ReadNode(name).and_then([&](const SlurmNode& node) -> SlurmResult<void> {
    if (node.busy) return Refusal("Requested nodes are busy");
    timeline_.Trace("slurm: {} is deleted", name);
    nodes.erase(name);
    return {};
  });
}

SlurmResult<SlurmNode> FakeSlurm::ReadNode(const std::string& name) const {
  if (!nodes.contains(name)) return Refusal("Invalid node name specified");
  SlurmNode node = nodes.at(name);
  node.busy = node.external && std::ranges::any_of(jobs, [&](const auto& entry) {
                return entry.second->held.contains(name);
              });
  return node;
}

void FakeSlurm::Drain(const std::string& name, const std::string& reason) {
  timeline_.Trace("slurm: {} drained: {}", name, reason);
  SlurmNode& node = nodes.at(name);
  node.drained = true;
  node.reason = reason;
  node.reason_since = timeline_.ThisSecond();
}

void FakeSlurm::Undrain(const std::string& name) {
  timeline_.Trace("slurm: {} undrained", name);
  SlurmNode& node = nodes.at(name);
  node.drained = false;
  if (!node.down) node.reason.clear();
  SchedulePass();
}

void FakeSlurm::Resume(const std::string& name) {
  if (!nodes.contains(name)) return;
  nodes.at(name).down = false;
  resumed_at[name] = timeline_.Now();
  Undrain(name);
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
