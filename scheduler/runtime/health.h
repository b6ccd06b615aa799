#pragma once

#include <chrono>
#include <list>
#include <map>
#include <mutex>
#include <string>

namespace berth::runtime {

enum class Dependency { kKubernetes, kSlurm };

// What is failing now, for /readyz and the metrics. Any thread may use it.
class Health {
 public:
  // Longer than Slurm's default MessageTimeout, whose own error says more.
  static constexpr std::chrono::seconds kStallAfter{15};

  explicit Health(std::chrono::seconds stall_after = kStallAfter) : stall_after_(stall_after) {}

  // An empty problem means that `source`, one user of the dependency, works.
  void Set(Dependency dependency, const std::string& source, const std::string& problem);
  bool IsUp(Dependency dependency) const;
  // One line for each; empty when all is well.
  std::string Problems() const;
  // Forgets the sources whose names start with `prefix`.
  void Forget(const std::string& prefix);

  // libslurm waits for munge without limit, so a long call is a problem before it has failed.
  template <typename Call>
  auto WatchSlurmCall(Call call) {
    const auto entry = BeginCall();
    auto result = call();
    EndCall(entry);
    return result;
  }
  // Says so while a watched call is overdue; otherwise empty.
  std::string SlurmStall() const;

 private:
  using Starts = std::list<std::chrono::steady_clock::time_point>;

  Starts::iterator BeginCall();
  void EndCall(Starts::iterator entry);

  const std::chrono::seconds stall_after_;
  mutable std::mutex mutex_;
  Starts calls_;  // Oldest first.
  std::map<std::pair<Dependency, std::string>, std::string> problems_;
};

}  // namespace berth::runtime
