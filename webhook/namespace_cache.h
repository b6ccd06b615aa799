#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "bridge/kube/client.h"
#include "bridge/model/node.h"

namespace berth {

// Follows the cluster's namespaces, so that admitting a pod needs no call. Any thread may use it.
class NamespaceCache {
 public:
  explicit NamespaceCache(kube::Client& client);

  // As the watch last showed it. One that it has not shown has only its name.
  Namespace Recall(const std::string& name) const;
  // Blocks on the API server.
  [[nodiscard]] Result<Namespace> Read(const std::string& name) const;

 private:
  using ByName = std::map<std::string, Namespace>;

  kube::Client& client_;
  mutable std::mutex mutex_;
  ByName known_;
  ByName listed_;       // The list that is being read. Only the watch's thread uses it.
  std::jthread watch_;  // Last, so that it stops first.
};

}  // namespace berth
