#include "webhook/namespace_cache.h"

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/watch.h"
#include "bridge/log/log.h"

namespace berth {

NamespaceCache::NamespaceCache(kube::Client& client) : client_(client) {
  const auto put = [](ByName& all, const nlohmann::json& object) {
    const Namespace ns = kube::DecodeNamespace(object);
    all[ns.name] = ns;
  };
  kube::WatchHandlers handlers;
  handlers.on_listing = [this] { listed_.clear(); };
  handlers.on_item = [this, put](const nlohmann::json& object) { put(listed_, object); };
  handlers.on_listed = [this] {
    const std::lock_guard lock(mutex_);
    known_ = std::exchange(listed_, {});
  };
  handlers.on_changed = [this, put](const nlohmann::json& object) {
    const std::lock_guard lock(mutex_);
    put(known_, object);
  };
  handlers.on_deleted = [this](const nlohmann::json& object) {
    const std::lock_guard lock(mutex_);
    known_.erase(kube::DecodeNamespace(object).name);
  };
  handlers.on_health = [](const kube::Response& response) {
    if (response.Ok()) return;
    Log(LogLevel::kWarning, "cannot watch namespaces", {{"error", response.Problem()}});
  };
  watch_ = kube::StartWatch(client_, "/api/v1/namespaces", std::move(handlers));
}

Namespace NamespaceCache::Recall(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = known_.find(name);
  return found == known_.end() ? Namespace{name} : found->second;
}

Result<Namespace> NamespaceCache::Read(const std::string& name) const {
  const kube::Response response =
      client_.Send({.path = "/api/v1/namespaces/" + kube::Escape(name)});
  if (!response.Ok()) return Fail(response.Problem());
  return kube::ParseJson(response.body).map(kube::DecodeNamespace);
}

}  // namespace berth
