#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "scheduler/core/core.h"
#include "scheduler/runtime/health.h"

namespace berth::runtime {

// Any thread may use it.
class Metrics {
 public:
  using Elapsed = std::chrono::duration<double>;

  Metrics(const std::string& version, const std::string& slurm_release);
  ~Metrics();

  // `outcome` is ok, refused or no_answer.
  void CountSlurmCall(std::string_view call, std::string_view outcome, Elapsed elapsed);
  void CountApiRequest(std::string_view method, int status, Elapsed elapsed);
  void CountDecision(std::string_view decision);
  void CountBinding(Elapsed since_seen);
  void CountEviction(const std::string& reason);
  void CountHoldRequest(std::string_view answer);
  void CountDroppedEvent();
  void SetLeader(bool leading);
  void SetConfigValid(bool valid);
  void SetStatus(const core::PublishStatus& status);
  void SetCensus(const core::Census& census);
  // One thread at a time.
  void CountUse(const core::CountUse& count);

  // In Prometheus' text format.
  std::string Render(const Health& health);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace berth::runtime
