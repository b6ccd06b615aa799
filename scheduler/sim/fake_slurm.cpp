#include "scheduler/sim/fake_slurm.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "bridge/model/hostlist.h"
#include "bridge/policy/amendable.h"
#include "bridge/protocol/hold_proof.h"
#include "bridge/protocol/loan.h"
#include "bridge/slurm/words/words.h"

namespace berth::sim {
namespace {

constexpr Seconds kRequeueDelay{120};

tl::unexpected<SlurmError> Refusal(std::string words) {
  return tl::unexpected(slurm::Refusal(std::move(words)));
}

bool KeepsOut(const SlurmJob& job, const SlurmJob& other) {
  const Sharing sharing = job.submission.request.sharing;
  return sharing == Sharing::kNobody ||
         (sharing == Sharing::kUser && job.job.user_id != other.job.user_id);
}

std::optional<std::uint32_t> LimitOf(const JobRequest& request) {
  const auto minutes = request.Minutes();
  return minutes == kUnlimitedMinutes ? std::nullopt : minutes;
}

// As the guard reads it from the comment of a job that has just ended.
void ReadLoan(SlurmJob& record) {
  const std::string& comment = record.job.comment;
  const auto mark = ReadJobMark(comment);
  record.held_for = mark && IsLoan(mark->key) ? mark->key : WorkloadKey();
  if (record.held_for.value.empty()) return;
  const auto field = [&](const std::string& name) {
    const std::size_t start = comment.rfind(name) + name.size();
    return comment.substr(start, comment.find_first_of(" ]", start) - start);
  };
  record.submission.environment = {"SPANK_BERTH_NONCE=" + field(" nonce="),
                                   "SPANK_BERTH_RELEASE=" + field(" release=")};
}

}  // namespace

std::string SlurmJob::Variable(const std::string& name) const {
  for (const std::string& entry : submission.environment) {
    if (entry.starts_with(name + "=")) return entry.substr(name.size() + 1);
  }
  return "";
}

std::vector<JobPtr> SlurmJob::Components() const {
  std::vector<JobPtr> components;
  components.reserve(whole.size());
  for (const auto& component : whole) components.push_back(component.lock());
  return components;
}

bool SlurmJob::IsReleasedBy(const std::string& proof) const {
  const std::string digest = Variable("SPANK_BERTH_RELEASE");
  return digest.empty() || digest == DigestOfLine(proof);
}

FakeSlurm::FakeSlurm(Timeline& timeline, const Site& site) : timeline_(timeline), site_(site) {
  if (site.external_nodes > 0 || site.has_partitions) partitions = {{"all"}};
  if (site.has_partitions) partitions.push_back({"east"});
  for (const char* name : kNodeNames) {
    if (!site.HasSlurmd(name)) continue;
    nodes[name] = {.name = name,
                   .partitions = {"all"},
                   .cpus = kNodeSize.cpus,
                   .memory_mib = kNodeSize.memory_mib,
                   .gpus = kNodeSize.gpus,
                   .gres = {{"gpu", "", kNodeSize.gpus}},
                   .cores = kNodeSize.cpus};
    if (site.has_partitions && nodes.size() <= 2) nodes[name].partitions.emplace_back("east");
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
  std::vector<JobPtr> components{Record(submission)};
  for (const Submission& further : submission.further) components.push_back(Record(further));
  const JobPtr& leader = components.front();
  for (std::uint32_t offset = 0; offset < components.size(); ++offset) {
    components[offset]->whole.assign(components.begin(), components.end());
    components[offset]->job.offset = offset;
    if (components.size() > 1) components[offset]->job.leader = leader->job.id;
  }
  if (submission.kind == PlaceholderKind::kAllocation && components.size() == 1) Start(leader);
  SchedulePass();
  return leader;
}

JobPtr FakeSlurm::Record(const Submission& submission) {
  const JobRequest& request = submission.request;
  Job job{.id = NextId(),
          .kind = submission.kind,
          .user_id = request.user_id,
          .group_id = request.group_id,
          .node_count = request.min_nodes,
          .per_node = {request.cpus, request.memory_mib, request.gpus},
          .account = request.account,
          .partition = request.partition.empty() ? "all" : request.partition,
          .qos = request.qos,
          .comment = submission.comment,
          .tag = submission.tag,
          .submitted = timeline_.ThisSecond(),
          .external = request.external};
  if (site_.whole_cores) job.per_node.cpus += job.per_node.cpus % 2;
  if (job_submit) job_submit(job);
  const JobPtr added = jobs[job.id] = history.emplace_back(
      std::make_shared<SlurmJob>(SlurmJob{job, submission, ReadJobMark(submission.comment)}));
  if (added->mark && added->mark->installation == kInstallation) added->held_for = added->mark->key;
  timeline_.Trace("slurm: job {} submitted {}", job.id.value, job.comment);
  return added;
}

void FakeSlurm::Reserve(std::vector<std::string> reserved, Time start, Time end) {
  timeline_.Trace("slurm: {} reserved", fmt::join(reserved, ","));
  ever_maintained.insert(reserved.begin(), reserved.end());
  reservations.push_back({"maintenance", std::move(reserved), start, end, true});
  timeline_.After(end - timeline_.Now(), [this] { SchedulePass(); });
}

void FakeSlurm::EndReservations() {
  reservations.clear();
  SchedulePass();
}

bool FakeSlurm::IsReserved(const std::string& node, std::optional<std::uint32_t> minutes) const {
  const Time now = timeline_.Now();
  return std::ranges::any_of(reservations, [&](const SlurmReservation& it) {
    return std::ranges::count(it.nodes, node) > 0 && it.end > now &&
           (!minutes || it.start < now + std::chrono::minutes(*minutes));
  });
}

bool FakeSlurm::MayUse(const SlurmNode& node, const SlurmJob& record) const {
  const auto excluded = ExpandHostList(record.submission.excluded).value();
  if (node.drained || node.down || std::ranges::count(excluded, node.name) > 0) return false;
  if (site_.has_partitions && std::ranges::count(node.partitions, record.job.partition) == 0) {
    return false;
  }
  // An external job may go to any node, but no other job to an external one.
  return (!node.external || record.job.external) &&
         !IsReserved(node.name, LimitOf(record.submission.request));
}

// Empty if the job cannot start now.
std::vector<std::string> FakeSlurm::ChooseNodes(const SlurmJob& record,
                                                const std::set<std::string>& used) const {
  const auto required = ExpandHostList(record.submission.request.required_nodes).value();
  std::vector<std::string> chosen;
  for (const auto& [name, node] : nodes) {
    if (!used.contains(name) && MayUse(node, record) && HasRoom(node, record))
      chosen.push_back(name);
  }
  const auto others = std::ranges::stable_partition(
      chosen, [&](const std::string& name) { return std::ranges::count(required, name) > 0; });
  if (chosen.size() - others.size() < required.size() || chosen.size() < record.job.node_count) {
    return {};
  }
  chosen.resize(record.job.node_count);
  std::ranges::sort(chosen);
  return chosen;
}

bool FakeSlurm::HasRoom(const SlurmNode& node, const SlurmJob& record) const {
  if (site_.oversubscribes) return true;
  NodeGrant used = record.job.per_node;
  for (const auto& [id, other] : jobs) {
    if (!other->held.contains(node.name)) continue;
    if (other->job.completing || KeepsOut(*other, record) || KeepsOut(record, *other)) return false;
    used.cpus += other->job.per_node.cpus;
    used.memory_mib += other->job.per_node.memory_mib;
    used.gpus += other->job.per_node.gpus;
  }
  return used.cpus <= node.cpus && used.memory_mib <= node.memory_mib && used.gpus <= node.gpus;
}

std::vector<std::uint32_t> FakeSlurm::FindFree(const std::string& node,
                                               UnitsByNode SlurmJob::* units, std::uint32_t all,
                                               std::uint32_t count) const {
  std::vector<std::uint32_t> free;
  for (std::uint32_t index = 0; index < all && free.size() < count; ++index) {
    const auto has_it = [&](const auto& entry) {
      const SlurmJob& other = *entry.second;
      return other.held.contains(node) && std::ranges::count((other.*units).at(node), index) > 0;
    };
    if (std::ranges::none_of(jobs, has_it)) free.push_back(index);
  }
  return free;
}

// Components get their nodes in turn, and none gets one that another has.
void FakeSlurm::Start(const JobPtr& leader) {
  const std::vector<JobPtr> components = leader->Components();
  std::vector<std::vector<std::string>> chosen;
  std::set<std::string> used;
  for (const JobPtr& record : components) {
    Job& job = record->job;
    if (job.state != JobState::kPending || job.completing) return;
    if (job.requeued && timeline_.Now() < job.submitted + kRequeueDelay) return;
    job.end.reset();
    job.reason = limit ? limit(job) : "";
    if (!job.reason.empty()) return;
    const std::vector<std::string>& own = chosen.emplace_back(ChooseNodes(*record, used));
    if (own.empty()) {
      job.reason = "Resources";
      return;
    }
    used.insert(own.begin(), own.end());
  }
  for (const JobPtr& record : components) Launch(record, chosen[record->job.offset]);
}

void FakeSlurm::Launch(const JobPtr& record, const std::vector<std::string>& chosen) {
  Job& job = record->job;
  job.state = JobState::kRunning;
  job.reason.clear();
  job.start = timeline_.ThisSecond();
  job.nodes = record->granted = chosen;
  job.total = {job.per_node.cpus * chosen.size(), job.per_node.memory_mib * chosen.size(),
               job.per_node.gpus * chosen.size()};
  const bool has_prolog = site_.has_prolog && !job.external;
  job.starting = has_prolog && site_.reports_prolog;
  for (const std::string& node : chosen) {
    record->gpus[node] = FindFree(node, &SlurmJob::gpus, nodes.at(node).gpus, job.per_node.gpus);
    record->cores[node] = FindFree(node, &SlurmJob::cores, nodes.at(node).cores, job.per_node.cpus);
  }
  record->held = {chosen.begin(), chosen.end()};
  record->was_ready = !has_prolog;
  timeline_.Trace("slurm: job {} starts on {}", job.id.value, fmt::join(chosen, ","));
  if (const auto minutes = LimitOf(record->submission.request)) SetTimeLimit(record, *minutes);
  timeline_.After(timeline_.UpTo(Seconds(3)) + site_.least_prolog, [this, record] {
    if (record->job.Ended() || record->job.state == JobState::kPending) return;
    record->job.starting = false;
    record->was_ready = true;
    if (!record->HoldsByScript()) return;
    for (const std::string& node : std::set(record->held)) SayStarted(record, node);
  });
}

void FakeSlurm::SetTimeLimit(const JobPtr& record, std::uint32_t minutes) {
  Job& job = record->job;
  job.end = *job.start + std::chrono::minutes(minutes);
  timeline_.After(std::max(*job.end - timeline_.Now(), Duration(0)), [=, this] {
    if (record->job.state != JobState::kPending && record->job.end <= timeline_.Now())
      End(record, JobState::kTimedOut);
  });
}

void FakeSlurm::Adjust(const JobPtr& record, const Adjustment& adjustment) {
  Job& job = record->job;
  job.comment = adjustment.comment.value_or(job.comment);
  job.admin_comment = adjustment.admin_comment.value_or(job.admin_comment);
  timeline_.Trace("slurm: job {} is adjusted: {}", job.id.value, job.comment);
  if (adjustment.minutes && !job.preempting) SetTimeLimit(record, *adjustment.minutes);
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
      if (record->job.state == JobState::kPending && record->job.offset == 0) Start(record);
    }
  });
}

void FakeSlurm::End(const JobPtr& record, JobState state) {
  Job& job = record->job;
  if (job.Ended()) return;
  timeline_.Trace("slurm: job {} ends{}", job.id.value, record->ended_by_berth ? " (Berth)" : "");
  const bool was_pending = std::exchange(job.state, state) == JobState::kPending;
  job.starting = false;
  job.end = timeline_.ThisSecond();
  // A user cannot cancel just one component of a job that waits.
  if (was_pending && !record->ended_by_berth) {
    for (const JobPtr& other : record->Components()) End(other, state);
  }
  if (!record->HoldsByScript() && !job.external && !was_pending) EndWithLeader(*record);
  if (job.external) {
    record->held.clear();
    SchedulePass();
  }
  if (record->held.empty()) ForgetLater(record);
  if (!job.completing) BeginHolds(record);
}

// Its script has exited, which completes the other components.
void FakeSlurm::EndWithLeader(const SlurmJob& leader) {
  if (leader.job.offset > 0 || leader.whole.size() == 1) return;
  timeline_.After(timeline_.UpTo(Seconds(1)), [this, components = leader.Components()] {
    for (const JobPtr& other : components) End(other, JobState::kCompleted);
  });
}

void FakeSlurm::NoteTakenBack(const SlurmJob& record) {
  for (const JobPtr& it : record.Components())
    it->taken_back = it->taken_back.value_or(timeline_.Now());
}

void FakeSlurm::Requeue(const JobPtr& any) {
  for (const JobPtr& record : any->Components()) {
    if (record->job.Ended()) continue;
    record->job.requeued = true;
    record->job.submitted = timeline_.ThisSecond();
    PutBack(record);
  }
}

void FakeSlurm::PutBack(const JobPtr& record) {
  Job& job = record->job;
  timeline_.Trace("slurm: job {} is requeued", job.id.value);
  job.state = JobState::kPending;
  job.reason = "BeginTime";
  job.starting = false;
  job.end = timeline_.ThisSecond();
  timeline_.After(kRequeueDelay, [this] { SchedulePass(); });
  BeginHolds(record);
}

void FakeSlurm::BeginHolds(const JobPtr& record) {
  record->job.completing = !record->held.empty();
  NoteTakenBack(*record);
  if (!record->mark && site_.guarded) ReadLoan(*record);
  // Its user has rubbed the mark out, and Berth has yet to put it back.
  if (record->held_for.value.empty() && record->comment_was_rewritten)
    record->freed_unheld = timeline_.Now();
  for (const std::string& node : record->held) {
    timeline_.After(timeline_.UpTo(Duration(50)), [=, this] {
      record->held_for.value.empty() ? Free(record, node) : Hold(record, node, timeline_.Now());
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

void FakeSlurm::FailStart(const JobPtr& record) {
  const bool is_recorded =
      record->job.kind == PlaceholderKind::kAllocation && !site_.hides_failed_starts;
  if (is_recorded) record->job.fault = SlurmFault::kFailedStart;
  record->failed_to_start = true;
  End(record, JobState::kCancelled);
}

void FakeSlurm::Suspend(const JobPtr& record) {
  timeline_.Trace("slurm: job {} is suspended", record->job.id.value);
  record->job.state = JobState::kSuspended;
  // Slurm tries to tell each node, and gives up on one that has no slurmd.
  for (const std::string& name : record->held) {
    if (!nodes.at(name).external) continue;
    timeline_.After(Seconds(10), [this, name] {
      if (nodes.contains(name)) nodes.at(name).down = nodes.at(name).unresponsive = true;
    });
  }
  record->held.clear();
  record->taken_back = record->freed_unheld = timeline_.Now();
  NoteTakenBack(*record);
  SchedulePass();
}

void FakeSlurm::Shrink(const JobPtr& record, const std::string& node) {
  timeline_.Trace("slurm: job {} loses {}", record->job.id.value, node);
  record->held.erase(node);
  std::erase(record->job.nodes, node);
  record->job.node_count = record->job.nodes.size();
  record->taken_back = record->freed_unheld = timeline_.Now();
  NoteTakenBack(*record);
  SchedulePass();
}

// slurmctld ends such an allocation if its write fails, and may serve other calls first.
void FakeSlurm::Undeliverable(const JobPtr& record) {
  if (record->job.kind != PlaceholderKind::kAllocation || record->whole.size() > 1 ||
      timeline_.Percent(50))
    return;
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
  if (!record->job.completing && record->job.Ended()) {
    if (record->HoldsByScript()) EndWithLeader(*record);
    ForgetLater(record);
  }
  SchedulePass();
}

void FakeSlurm::ForgetLater(const JobPtr& record) {
  // Components go together, after the last of them.
  const auto is_done = [](const JobPtr& it) { return it->job.Ended() && it->held.empty(); };
  if (!std::ranges::all_of(record->Components(), is_done)) return;
  timeline_.After(site_.min_job_age, [this, record] {
    for (const JobPtr& it : record->Components()) {
      if (!std::exchange(it->is_forgotten, true)) jobs.erase(it->job.id);
    }
  });
}

void FakeSlurm::Amend(const JobPtr& record, const Amendment& amendment) {
  Job& job = record->job;
  timeline_.Trace("slurm: job {} is amended", job.id.value);
  JobRequest& request = record->submission.request;
  CopySettings(amendment.settings, amendment.submission.request, request);
  if (amendment.settings.contains(names::Setting::kTimeLimit))
    request.cut_minutes = amendment.submission.request.cut_minutes;
  if (!request.partition.empty()) job.partition = request.partition;
  job.account = request.account;
  job.qos = request.qos;
  Exclude(record, amendment.submission.excluded);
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
  slurm::Interpret(job, partitions);
  return job;
}

Job FakeSlurm::ReadInDetail(const SlurmJob& record) const {
  Job job = Read(record);
  if (job.state != JobState::kRunning) return job;
  for (const std::string& node : job.nodes) {
    if (job.per_node.gpus > 0)
      job.gres.push_back({{"gpu", "", job.per_node.gpus, record.gpus.at(node)}});
    for (std::uint32_t core = 0; nodes.contains(node) && core < nodes.at(node).cores; ++core) {
      job.cores.push_back(std::ranges::count(record.cores.at(node), core) > 0);
    }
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
                         .hides_failed_starts = site_.hides_failed_starts,
                         .default_partition = "all",
                         .job_submit_plugins = job_submit ? "lua" : "",
                         .limits_rate = site_.limits_rate,
                         .takes_users_from_callers = true};
  settings.partitions = partitions;
  settings.has_external_nodes = !site_.too_old_for_external_nodes;
  if (site_.guarded) settings.epilogs = {"berth-epilog"};
  if (reconfigure) reconfigure(settings);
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
                      .cores = node.cpus,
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
  if (!reason.starts_with("scheduler: ")) ever_maintained.insert(name);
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
  if (!node.down || node.unresponsive) node.reason.clear();
  SchedulePass();
}

void FakeSlurm::Resume(const std::string& name) {
  if (!nodes.contains(name)) return;
  nodes.at(name).down = nodes.at(name).unresponsive;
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
