#pragma once

#include <atomic>
#include <chrono>
#include <mutex>

#include "scheduler/runtime/term_resources.h"

namespace berth::runtime {

// Slurm as a leader uses it: only while it leads, within slurm.maxCallsPerSecond, and with each
// call counted and watched.
class MeteredSlurm final : public slurm::Slurm {
 public:
  explicit MeteredSlurm(const TermResources& resources)
      : resources_(resources), slurm_(resources.slurm) {}

  SlurmResult<Job> Submit(const Submission& submission, std::string_view script) override;
  SlurmResult<Job> Test(const Submission& submission) override;
  SlurmResult<std::optional<Job>> ReadJob(JobId id) override;
  SlurmResult<std::shared_ptr<const std::vector<Job>>> ListJobs() override;
  std::optional<Job> Recall(JobId id) override { return slurm_.Recall(id); }
  SlurmResult<void> Complete(JobId id, int exit_code) override;
  SlurmResult<void> Cancel(JobId id) override;
  SlurmResult<void> Amend(const Job& job, const Amendment& amendment) override;
  SlurmResult<void> Exclude(const Job& job, const std::string& host_list) override;
  SlurmResult<void> Adjust(JobId id, const Adjustment& adjustment) override;
  std::optional<PosixIds> LookUp(const PosixName& name) override { return slurm_.LookUp(name); }
  SlurmResult<SlurmSettings> ReadSettings() override;
  SlurmResult<std::vector<SlurmNode>> ListNodes() override;
  SlurmResult<std::vector<SlurmReservation>> ListReservations() override;
  SlurmResult<SlurmNode> ReadNode(const std::string& name) override;
  SlurmResult<void> Drain(const std::string& node, const std::string& reason) override;
  SlurmResult<void> Undrain(const std::string& node) override;
  SlurmResult<void> CreateNode(const ExternalNode& node) override;
  SlurmResult<void> DeleteNode(const std::string& node) override;

 private:
  // `cost` is the number of requests that it makes of the controller.
  template <typename Function>
  auto Call(std::string_view name, int cost, Function function, bool may_sleep = false)
      -> decltype(function());
  // Under a rate limit a user's call may take any time, and that is no outage.
  bool MaySleep(std::uint32_t user_id) const { return limits_rate_ && user_id != 0; }
  // The outcome of a poll is what /readyz says of Slurm.
  template <typename T>
  SlurmResult<T> Polled(const std::string& source, SlurmResult<T> result);
  void AwaitTurn(int cost);

  const TermResources& resources_;
  slurm::Slurm& slurm_;
  std::atomic<bool> limits_rate_ = false;
  std::mutex turn_mutex_;
  std::chrono::steady_clock::time_point next_turn_;
};

}  // namespace berth::runtime
