#include "scheduler/core/state.h"

#include <algorithm>

namespace berth::core {

Workload* State::Find(const WorkloadKey& key) {
  const auto found = workloads.find(key);
  return found == workloads.end() ? nullptr : &found->second;
}

Placeholder* State::Find(const WorkloadKey& key, JobId id) {
  Workload* workload = Find(key);
  if (workload == nullptr) return nullptr;
  const auto found = workload->placeholders.find(id);
  return found == workload->placeholders.end() ? nullptr : &found->second;
}

Tenant* State::Find(const PodUid& uid) {
  const auto found = workload_of.find(uid);
  return found == workload_of.end() ? nullptr : &workloads.at(found->second).tenants.at(uid);
}

const Job* State::Listed(JobId id) const {
  if (!jobs) return nullptr;
  const auto found = std::lower_bound(jobs->begin(), jobs->end(), id,
                                      [](const Job& job, JobId sought) { return job.id < sought; });
  return found != jobs->end() && found->id == id ? &*found : nullptr;
}

std::optional<JobMark> State::OwnMark(const Job& job) const {
  auto mark = ReadJobMark(job.comment);
  if (mark && mark->installation != installation) mark.reset();
  return mark;
}

Seconds State::KillWait() const { return config.slurm.kill_wait.value_or(settings->kill_wait); }

const std::string& State::SlurmProblem() const {
  if (!job_poll.problem.empty()) return job_poll.problem;
  return cluster_poll.problem.empty() ? stall : cluster_poll.problem;
}

void State::Touch(const WorkloadKey& key) {
  if (dirty.empty() || dirty.back() != key) dirty.push_back(key);
}

void State::TouchAll() {
  // Oldest first, so that pods reach Slurm's queue in the order that they were made.
  std::vector<std::pair<Time, WorkloadKey>> by_age;
  for (const auto& [key, workload] : workloads) {
    const bool empty = workload.tenants.empty();
    by_age.emplace_back(empty ? Time() : workload.tenants.begin()->second.pod->created, key);
  }
  std::sort(by_age.begin(), by_age.end());
  for (const auto& [created, key] : by_age) Touch(key);
}

bool State::Due(Workload& workload, Time time) {
  if (time <= now) return true;
  if (workload.wake_at && *workload.wake_at <= time) return false;
  if (workload.wake_at) timers.erase({*workload.wake_at, workload.key});
  workload.wake_at = time;
  timers.emplace(time, workload.key);
  return false;
}

void State::ListJobsWithin(Duration delay) {
  if (job_poll.asking && delay == Duration(0)) list_again = true;
  job_poll.due = std::min(job_poll.due, now + delay);
}

void State::Report(LogLevel level, std::string_view what, LogFields fields) {
  actions.emplace_back(core::Report{level, what, std::move(fields)});
}

void State::Report(std::string_view what, const Workload& workload, JobId job, LogFields fields) {
  if (job.value != 0) fields.emplace(fields.begin(), "job", std::to_string(job.value));
  const bool named = std::any_of(fields.begin(), fields.end(),
                                 [](const auto& field) { return field.first == "pod"; });
  if (!named) {
    fields.emplace(fields.begin(), "pod", workload.pod_name);
  }
  Report(LogLevel::kInfo, what, std::move(fields));
}

}  // namespace berth::core
