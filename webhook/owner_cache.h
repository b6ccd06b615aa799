#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "bridge/kube/owners.h"
#include "bridge/policy/owners.h"
#include "bridge/policy/plan.h"

namespace berth {

// Reads a pod's owners, and keeps them for the burst of pods that one controller makes. Any thread
// may use it.
class OwnerCache {
 public:
  explicit OwnerCache(kube::Client& client)
      : reader_([&client](const kube::Request& request) { return client.Send(request); }) {}

  // Nearest first, as far as they can be read. May block on the API server.
  std::vector<PodOwner> LineageOf(const std::string& ns, const Pod& pod);

 private:
  struct Entry {
    StringMap annotations;
    std::optional<OwnerReference> controller;
  };

  Entry Read(const OwnerName& name, const std::string& uid);

  kube::OwnerReader reader_;
  std::mutex mutex_;
  std::map<std::pair<OwnerName, std::string>, Entry> known_;  // By name and uid.
  std::chrono::steady_clock::time_point emptied_at_;
};

}  // namespace berth
