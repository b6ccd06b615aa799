#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "bridge/kube/client.h"
#include "bridge/model/pod.h"

namespace berth::kube {

// Reads a pod's owners, of any kind. Any thread may use it.
class OwnerReader {
 public:
  using Send = std::function<Response(const Request&)>;

  explicit OwnerReader(Send send) : send_(std::move(send)) {}

  // The first of a kind costs one more request, to learn what the API server calls its resource.
  Response Read(std::string_view ns, const OwnerReference& owner);

 private:
  const Send send_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::string> resources_;  // By API and kind.
};

}  // namespace berth::kube
