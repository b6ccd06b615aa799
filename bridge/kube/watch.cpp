#include "bridge/kube/watch.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/pause.h"

namespace berth::kube {
namespace {

using nlohmann::json;
using std::chrono::steady_clock;

// A page is parsed whole, at about 50 KB a pod.
constexpr int kPageSize = 500;
// The server ends each watch after this long, so a longer silence means a dead connection.
constexpr Duration kWatchLength{20'000};
constexpr Duration kFirstBackoff{100};
// Pods wait while a watch is down, so this is far below client-go's 30 s.
constexpr Duration kLongestBackoff{3000};
constexpr Duration kLongestRetryAfter{60'000};
// For a collection that the server does not have. It takes an upgrade to change that.
constexpr Duration kBetweenLooks{60'000};
// A watch that ends sooner than this, with no event, is treated as a failure for pacing.
constexpr Duration kShortWatch{1000};
// Objects are at most 3 MB.
constexpr std::size_t kMaxEventBytes = 16 << 20;

template <typename Handler, typename... Arguments>
void Tell(const Handler& handler, const Arguments&... arguments) {
  if (handler) handler(arguments...);
}

// The version is too old, or, after etcd was restored from a backup, too new.
bool VersionIsUnusable(const Response& response) {
  if (response.status == 410) return true;
  if (response.status != 504) return false;
  const json status = ParseJson(response.body).value_or(json());
  for (const json& cause : ItemsOf(Field(status, "details", "causes"))) {
    if (TextOf(Field(cause, "reason")) == "ResourceVersionTooLarge") return true;
  }
  return false;
}

class Reflector {
 public:
  Reflector(Client& client, const std::string& path, WatchHandlers handlers, std::stop_token stop)
      : client_(client),
        path_(path + (path.find('?') == std::string::npos ? "?" : "&")),
        handlers_(std::move(handlers)),
        stop_(std::move(stop)) {}

  void Run() {
    while (!stop_.stop_requested()) {
      const Response response = version_.empty() ? List() : Watch();
      if (stop_.stop_requested()) return;
      if (!response.Ok()) Tell(handlers_.on_health, response);
      if (VersionIsUnusable(response)) version_.clear();
      if (response.Ok() && advanced_) continue;
      const Duration asked_for = response.status == 404 ? kBetweenLooks : response.retry_after;
      Pause(std::max(Jittered(backoff_), std::min(asked_for, kLongestRetryAfter)), stop_);
      backoff_ = std::min(backoff_ * 2, kLongestBackoff);
    }
  }

 private:
  // Names no resourceVersion, which is what makes the list consistent.
  Response List() {
    Tell(handlers_.on_listing);
    std::string next;
    while (true) {
      std::string body;
      Response response = client_.Stream(
          fmt::format("{}limit={}&timeoutSeconds=30{}", path_, kPageSize,
                      next.empty() ? "" : "&continue=" + Escape(next)),
          [&](std::string_view data) { return body += data, true; }, stop_);
      if (!response.Ok() || stop_.stop_requested()) return response;
      const auto page = ParseJson(body);
      if (!page) return {.body = "the API server's list is " + page.error()};
      const std::string version = TextOf(Field(*page, "metadata", "resourceVersion"));
      if (version.empty()) return {.body = "the API server's list has no resourceVersion"};
      for (const json& item : ItemsOf(Field(*page, "items"))) Tell(handlers_.on_item, item);
      next = TextOf(Field(*page, "metadata", "continue"));
      if (!next.empty()) continue;
      version_ = version;
      advanced_ = true;
      Tell(handlers_.on_listed);
      Tell(handlers_.on_health, response);
      return response;
    }
  }

  Response Watch() {
    const auto started = steady_clock::now();
    // A quiet watch gives no sign that it was accepted, so one after a failure is kept short.
    const Duration length = recovering_ ? kShortWatch : Jittered(kWatchLength);
    advanced_ = false;
    std::string pending;
    std::optional<Response> failure;
    const auto on_data = [&](std::string_view data) {
      for (auto end = data.find('\n'); !failure && end != data.npos; end = data.find('\n')) {
        pending += data.substr(0, end);
        data.remove_prefix(end + 1);
        if (!pending.empty()) failure = Apply(pending);
        pending.clear();
      }
      pending += data;
      if (pending.size() > kMaxEventBytes) failure = Unreadable("is too long");
      return !failure;
    };
    const Response response = client_.Stream(
        fmt::format("{}watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                    path_, Escape(version_), length.count() / 1000),
        on_data, stop_);
    recovering_ = failure || !response.Ok();
    if (recovering_) return failure.value_or(response);
    if (steady_clock::now() - started >= kShortWatch) Advance();
    return response;
  }

  void Advance() {
    if (!advanced_) Tell(handlers_.on_health, Response{.status = 200});
    advanced_ = true;
    backoff_ = kFirstBackoff;
  }

  // Gives the failure that ends the watch, if the event is one.
  std::optional<Response> Apply(std::string_view line) {
    const auto event = ParseJson(line);
    if (!event) return Unreadable("is " + event.error());
    const std::string type = TextOf(Field(*event, "type"));
    const json& object = Field(*event, "object");
    if (type == "ERROR") {
      const auto code = NumberOf(Field(object, "code"));
      const auto wait = NumberOf(Field(object, "details", "retryAfterSeconds"));
      return Response{.status = code >= 400 && code < 600 ? static_cast<int>(code) : 500,
                      .body = DumpJson(object),
                      .retry_after = Seconds(std::clamp<std::int64_t>(wait, 0, 3600))};
    }
    const std::string version = TextOf(Field(object, "metadata", "resourceVersion"));
    if (version.empty()) return Unreadable("has no resourceVersion");
    if (type == "ADDED" || type == "MODIFIED") Tell(handlers_.on_changed, object);
    if (type == "DELETED") Tell(handlers_.on_deleted, object);
    version_ = version;
    Advance();
    return std::nullopt;
  }

  // The same event would come again, so only a new list gets past it.
  Response Unreadable(const std::string& why) {
    version_.clear();
    return {.body = "an event from the API server " + why};
  }

  Client& client_;
  const std::string path_;  // Ready for one more query parameter.
  const WatchHandlers handlers_;
  const std::stop_token stop_;
  std::string version_;  // Empty: a list is due.
  Duration backoff_ = kFirstBackoff;
  bool advanced_ = false;
  bool recovering_ = false;
};

}  // namespace

std::jthread StartWatch(Client& client, std::string path, WatchHandlers handlers) {
  return std::jthread(
      [&client, path = std::move(path), handlers = std::move(handlers)](std::stop_token stop) {
        Reflector(client, path, handlers, std::move(stop)).Run();
      });
}

}  // namespace berth::kube
