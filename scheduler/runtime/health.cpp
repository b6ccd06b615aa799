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
  const std::lock_guard lock(mutex_);
  return std::none_of(problems_.begin(), problems_.end(),
                      [&](const auto& entry) { return entry.first.first == dependency; });
}

std::string Health::Problems() const {
  const std::lock_guard lock(mutex_);
  std::string lines;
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

}  // namespace berth::runtime
