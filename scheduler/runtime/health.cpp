#include "scheduler/runtime/health.h"

#include <algorithm>

namespace berth::runtime {

void Health::Set(Dependency dependency, const std::string& source, const std::string& problem) {
  const std::lock_guard lock(mutex_);
  if (problem.empty()) {
    problems_.erase({dependency, source});
  } else {
    problems_[{dependency, source}] = problem;
  }
}

bool Health::IsUp(Dependency dependency) const {
  if (dependency == Dependency::kSlurm && !SlurmStall().empty()) return false;
  const std::lock_guard lock(mutex_);
  return std::none_of(problems_.begin(), problems_.end(),
                      [&](const auto& entry) { return entry.first.first == dependency; });
}

std::string Health::Problems() const {
  const std::string stall = SlurmStall();
  std::string lines = stall.empty() ? "" : "Slurm: " + stall + "\n";
  const std::lock_guard lock(mutex_);
  for (const auto& [source, problem] : problems_) {
    lines += source.first == Dependency::kSlurm ? "Slurm, " : "Kubernetes, ";
    lines += source.second + ": " + problem + "\n";
  }
  return lines;
}

void Health::Forget(const std::string& prefix) {
  const std::lock_guard lock(mutex_);
  std::erase_if(problems_,
                [&](const auto& entry) { return entry.first.second.starts_with(prefix); });
}

std::string Health::SlurmStall() const {
  const std::lock_guard lock(mutex_);
  if (calls_.empty() || std::chrono::steady_clock::now() < calls_.front() + stall_after_) return "";
  return "a call has hung for more than " + std::to_string(stall_after_.count()) + " s";
}

Health::Starts::iterator Health::BeginCall() {
  const std::lock_guard lock(mutex_);
  return calls_.insert(calls_.end(), std::chrono::steady_clock::now());
}

void Health::EndCall(Starts::iterator entry) {
  const std::lock_guard lock(mutex_);
  calls_.erase(entry);
}

}  // namespace berth::runtime
