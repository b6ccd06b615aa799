#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "scheduler/core/events.h"
#include "scheduler/runtime/context.h"

namespace berth::runtime {

// Carries out the core's Slurm actions, within slurm.maxCallsPerSecond. Calls block.
class SlurmCalls {
 public:
  explicit SlurmCalls(const Context& context) : context_(context) {}

  core::JobSubmitted Perform(const core::SubmitJob& action);
  core::JobTested Perform(const core::TestJob& action);
  core::JobRead Perform(const core::ReadJob& action);
  core::ParentRead Perform(const core::ReadParent& action);
  core::JobsListed Perform(const core::ListJobs& action);
  core::ClusterRead Perform(const core::ReadCluster& action);
  core::JobEnded Perform(const core::EndJob& action);
  core::NodesExcluded Perform(const core::ExcludeNodes& action);
  core::DrainChanged Perform(const core::DrainNode& action);
  core::DrainChanged Perform(const core::UndrainNode& action);

 private:
  // `cost` is the number of requests that it makes of the controller.
  template <typename Function>
  auto Call(std::string_view name, int cost, Function function) -> decltype(function());
  void AwaitTurn(int cost);
  SlurmResult<std::optional<Job>> ReadJob(JobId id);
  SlurmResult<SlurmNode> ReadNode(const std::string& name);

  const Context& context_;
  std::mutex turn_mutex_;
  std::chrono::steady_clock::time_point next_turn_;
};

}  // namespace berth::runtime
