#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "bridge/http/server.h"
#include "bridge/kube/client.h"
#include "webhook/admission/review.h"
#include "webhook/namespace_cache.h"
#include "webhook/owner_cache.h"

namespace berth {

// Feeds the admission rules with the configuration and the cluster's state, and counts outcomes.
class WebhookService {
 public:
  WebhookService(kube::Client& client, Config config);
  ~WebhookService();

  // A bad configuration leaves the last good one in force. Call it from one thread only.
  void Reconfigure(Result<Config> config);

  // May block on the API server.
  http::Response Admit(const http::Request& request);
  // /metrics, /healthz and /readyz.
  http::Response Report(const http::Request& request) const;

 private:
  struct Metrics;

  void Adopt(Config config);
  void WatchScheduler(const std::string& path);
  void SetSchedulerStatus(const StringMap& data);
  http::Response Judge(admission::Phase phase, bool imposed, const std::string& body,
                       std::string& outcome);

  kube::Client& client_;
  const std::unique_ptr<Metrics> metrics_;
  NamespaceCache namespaces_{client_};
  OwnerCache owners_{client_};
  std::atomic<bool> ready_ = false;

  std::mutex mutex_;  // Guards the two pointers.
  std::shared_ptr<const Config> config_;
  std::shared_ptr<const admission::SchedulerStatus> scheduler_;

  std::string watched_path_;
  std::jthread watch_;  // Last, so that it stops first.
};

}  // namespace berth
