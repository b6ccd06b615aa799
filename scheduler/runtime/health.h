#pragma once

#include <map>
#include <mutex>
#include <string>

namespace berth::runtime {

enum class Dependency { kKubernetes, kSlurm };

// What is failing now, for /readyz and the metrics. Any thread may use it.
class Health {
 public:
  // An empty problem means that `source`, one user of the dependency, works.
  void Set(Dependency dependency, const std::string& source, const std::string& problem);
  bool IsUp(Dependency dependency) const;
  // One line for each; empty when all is well.
  std::string Problems() const;
  // Forgets the sources whose names start with `prefix`.
  void Forget(const std::string& prefix);

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<Dependency, std::string>, std::string> problems_;
};

}  // namespace berth::runtime
