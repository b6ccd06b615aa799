#include "scheduler/runtime/metered_slurm.h"

#include <algorithm>
#include <thread>

namespace berth::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// Unused turns are kept for this long, so that calls within the rate never wait.
constexpr Seconds kBurst{1};

}  // namespace

void MeteredSlurm::AwaitTurn(int cost) {
  const auto each = Clock::duration(Seconds(1)) / resources_.config.slurm.max_calls_per_second;
  std::unique_lock lock(turn_mutex_);
  const auto turn = next_turn_ = std::max(next_turn_, Clock::now() - kBurst) + each * cost;
  lock.unlock();
  std::this_thread::sleep_until(turn);
}

template <typename Function>
auto MeteredSlurm::Call(std::string_view name, int cost, Function function, bool may_sleep)
    -> decltype(function()) {
  AwaitTurn(cost);
  if (!resources_.leading()) return tl::unexpected(SlurmError{.message = "no longer the leader"});
  const auto start = Clock::now();
  auto result = may_sleep ? function() : resources_.health.WatchSlurmCall(function);
  const char* outcome = "ok";
  if (!result)
    outcome = result.error().kind == SlurmError::Kind::kRefused ? "refused" : "no_answer";
  resources_.metrics.CountSlurmCall(name, outcome, Clock::now() - start);
  return result;
}

template <typename T>
SlurmResult<T> MeteredSlurm::Polled(const std::string& source, SlurmResult<T> result) {
  if (resources_.leading()) {
    resources_.health.Set(Dependency::kSlurm, source, result ? "" : result.error().message);
  }
  return result;
}

SlurmResult<Job> MeteredSlurm::Submit(const Submission& submission, std::string_view script) {
  return Call(
      "submit", 1, [&] { return slurm_.Submit(submission, script); },
      MaySleep(submission.request.user_id));
}

SlurmResult<Job> MeteredSlurm::Test(const Submission& submission) {
  return Call(
      "will_run", 1, [&] { return slurm_.Test(submission); }, MaySleep(submission.request.user_id));
}

SlurmResult<std::optional<Job>> MeteredSlurm::ReadJob(JobId id) {
  return Call("read_job", 1, [&] { return slurm_.ReadJob(id); });
}

SlurmResult<std::shared_ptr<const std::vector<Job>>> MeteredSlurm::ListJobs() {
  return Polled("leader's jobs", Call("list_jobs", 1, [&] { return slurm_.ListJobs(); }));
}

SlurmResult<void> MeteredSlurm::Complete(JobId id, int exit_code) {
  return Call("complete", 1, [&] { return slurm_.Complete(id, exit_code); });
}

SlurmResult<void> MeteredSlurm::Cancel(JobId id) {
  return Call("cancel", 1, [&] { return slurm_.Cancel(id); });
}

SlurmResult<void> MeteredSlurm::Amend(const Job& job, const Amendment& amendment) {
  return Call("amend", 1, [&] { return slurm_.Amend(job, amendment); }, MaySleep(job.user_id));
}

SlurmResult<void> MeteredSlurm::Exclude(const Job& job, const std::string& host_list) {
  return Call("exclude", 1, [&] { return slurm_.Exclude(job, host_list); }, MaySleep(job.user_id));
}

SlurmResult<void> MeteredSlurm::Adjust(JobId id, const Adjustment& adjustment) {
  return Call(adjustment.minutes ? "extend" : "comment", 1,
              [&] { return slurm_.Adjust(id, adjustment); });
}

SlurmResult<SlurmSettings> MeteredSlurm::ReadSettings() {
  auto settings = Call("read_settings", 2, [&] { return slurm_.ReadSettings(); });
  if (settings) limits_rate_ = settings->limits_rate;
  return Polled("controller", std::move(settings));
}

SlurmResult<std::vector<SlurmNode>> MeteredSlurm::ListNodes() {
  return Polled("leader's nodes", Call("list_nodes", 2, [&] { return slurm_.ListNodes(); }));
}

SlurmResult<std::vector<SlurmReservation>> MeteredSlurm::ListReservations() {
  return Call("list_reservations", 1, [&] { return slurm_.ListReservations(); });
}

SlurmResult<SlurmNode> MeteredSlurm::ReadNode(const std::string& name) {
  return Call("read_node", 1, [&] { return slurm_.ReadNode(name); });
}

SlurmResult<void> MeteredSlurm::Drain(const std::string& node, const std::string& reason) {
  return Call("drain", 1, [&] { return slurm_.Drain(node, reason); });
}

SlurmResult<void> MeteredSlurm::Undrain(const std::string& node) {
  return Call("undrain", 1, [&] { return slurm_.Undrain(node); });
}

SlurmResult<void> MeteredSlurm::CreateNode(const ExternalNode& node) {
  return Call("create_node", 1, [&] { return slurm_.CreateNode(node); });
}

SlurmResult<void> MeteredSlurm::DeleteNode(const std::string& node) {
  return Call("delete_node", 1, [&] { return slurm_.DeleteNode(node); });
}

}  // namespace berth::runtime
