#include "scheduler/runtime/slurm_calls.h"

#include <algorithm>
#include <thread>

#include "scheduler/node/batch_script.h"

namespace berth::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// Unused turns are kept for this long, so that calls within the rate never wait.
constexpr Seconds kBurst{1};

template <typename T>
std::string ProblemOf(const SlurmResult<T>& result) {
  return result ? "" : result.error().message;
}

}  // namespace

void SlurmCalls::AwaitTurn(int cost) {
  const auto each = Clock::duration(Seconds(1)) / context_.config.slurm.max_calls_per_second;
  std::unique_lock lock(turn_mutex_);
  const auto turn = next_turn_ = std::max(next_turn_, Clock::now() - kBurst) + each * cost;
  lock.unlock();
  std::this_thread::sleep_until(turn);
}

template <typename Function>
auto SlurmCalls::Call(std::string_view name, int cost, Function function) -> decltype(function()) {
  AwaitTurn(cost);
  if (!context_.leading()) return tl::unexpected(SlurmError{.message = "no longer the leader"});
  const auto start = Clock::now();
  auto result = context_.health.WatchSlurmCall(function);
  const char* outcome = "ok";
  if (!result)
    outcome = result.error().kind == SlurmError::Kind::kRefused ? "refused" : "no_answer";
  context_.metrics.CountSlurmCall(name, outcome, Clock::now() - start);
  return result;
}

SlurmResult<std::optional<Job>> SlurmCalls::ReadJob(JobId id) {
  return Call("read_job", 1, [&] { return context_.slurm.ReadJob(id); });
}

SlurmResult<SlurmNode> SlurmCalls::ReadNode(const std::string& name) {
  return Call("read_node", 1, [&] { return context_.slurm.ReadNode(name); });
}

core::JobSubmitted SlurmCalls::Perform(const core::SubmitJob& action) {
  return {action.key, Call("submit", 1,
                           [&] { return context_.slurm.Submit(action.submission, kBatchScript); })};
}

core::JobTested SlurmCalls::Perform(const core::TestJob& action) {
  return {action.key, Call("will_run", 1, [&] { return context_.slurm.Test(action.submission); })};
}

core::JobRead SlurmCalls::Perform(const core::ReadJob& action) {
  return {action, ReadJob(action.id)};
}

core::ParentRead SlurmCalls::Perform(const core::ReadParent& action) {
  return {action, ReadJob(action.id)};
}

core::JobsListed SlurmCalls::Perform(const core::ListJobs& action) {
  auto jobs = Call("list_jobs", 1, [&] { return context_.slurm.ListJobs(); });
  context_.health.Set(Dependency::kSlurm, "leader's jobs", ProblemOf(jobs));
  return {action.ticket, std::move(jobs)};
}

core::ClusterRead SlurmCalls::Perform(const core::ReadCluster& action) {
  auto cluster = Call("read_settings", 2, [&] {
                   return context_.slurm.ReadSettings();
                 }).and_then([&](const SlurmSettings& settings) {
    return Call("list_nodes", 2, [&] { return context_.slurm.ListNodes(); })
        .map([&](std::vector<SlurmNode> nodes) {
          return core::SlurmCluster{settings, std::move(nodes)};
        });
  });
  context_.health.Set(Dependency::kSlurm, "controller", ProblemOf(cluster));
  return {action.ticket, std::move(cluster)};
}

core::JobEnded SlurmCalls::Perform(const core::EndJob& action) {
  const JobId id = action.job.id;
  return {action.job, ReadJob(id).and_then([&](const std::optional<Job>& job) -> SlurmResult<void> {
            if (!job || !core::IsSameJob(action.job, *job) || job->Ended()) return {};
            // Slurm ignores the completion of a batch job that is pending.
            if (!action.exit_code || job->state != JobState::kRunning) {
              return Call("cancel", 1, [&] { return context_.slurm.Cancel(id); });
            }
            return Call("complete", 1,
                        [&] { return context_.slurm.Complete(id, *action.exit_code); });
          })};
}

core::NodesExcluded SlurmCalls::Perform(const core::ExcludeNodes& action) {
  const JobId id = action.job.id;
  return {action, ReadJob(id).and_then([&](const std::optional<Job>& job) -> SlurmResult<void> {
            if (!job || !core::IsSameJob(action.job, *job) || job->state != JobState::kPending) {
              return {};
            }
            return Call("exclude", 1, [&] { return context_.slurm.Exclude(id, action.nodes); });
          })};
}

core::DrainChanged SlurmCalls::Perform(const core::DrainNode& action) {
  const std::string& name = action.node;
  return {name, ReadNode(name).and_then([&](const SlurmNode& node) -> SlurmResult<SlurmNode> {
            if (node.OutOfService()) return node;
            return Call("drain", 1, [&] { return context_.slurm.Drain(name, action.reason); })
                .and_then([&] { return ReadNode(name); });
          })};
}

core::DrainChanged SlurmCalls::Perform(const core::UndrainNode& action) {
  const std::string& name = action.node;
  return {name, ReadNode(name).and_then([&](const SlurmNode& node) -> SlurmResult<SlurmNode> {
            if (!node.drained || node.reason != action.reason) return node;
            return Call("undrain", 1, [&] { return context_.slurm.Undrain(name); }).and_then([&] {
              return ReadNode(name);
            });
          })};
}

}  // namespace berth::runtime
