#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <thread>

#include "bridge/kube/client.h"

namespace berth::kube {

// All are called on the watch's own thread, in order.
struct WatchHandlers {
  // A list begins. One that breaks off is begun again, with no call to on_listed.
  std::function<void()> on_listing;
  std::function<void(const nlohmann::json&)> on_item;
  // The items since on_listing are a whole, consistent (never cached) snapshot.
  std::function<void()> on_listed;
  std::function<void(const nlohmann::json&)> on_changed;
  std::function<void(const nlohmann::json&)> on_deleted;
  // A list or a watch request was answered (status 200) or failed. It is retried with backoff.
  std::function<void(const Response&)> on_health;
};

// Lists a collection in pages and follows it, listing again when the watch expires. `path` may
// carry selectors in a query. Destroying the thread stops it promptly.
[[nodiscard]] std::jthread StartWatch(Client& client, std::string path, WatchHandlers handlers);

}  // namespace berth::kube
