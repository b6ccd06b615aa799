#include "webhook/service.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <nlohmann/json.hpp>

#include "bridge/directory/directory.h"
#include "bridge/kube/codec.h"
#include "bridge/kube/watch.h"
#include "bridge/log/log.h"
#include "bridge/policy/text.h"

namespace berth {

using admission::Phase;
using kube::Field;
using kube::TextOf;
using nlohmann::json;

struct WebhookService::Metrics {
  template <typename T>
  prometheus::Family<T>& Register(prometheus::detail::Builder<T> builder, const std::string& name,
                                  const std::string& help) {
    return builder.Name("berth_webhook_" + name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests = Register(
      prometheus::BuildCounter(), "requests_total", "Admission requests, by phase and outcome");
  prometheus::Histogram& duration =
      Register(prometheus::BuildHistogram(), "request_duration_seconds", "Time to decide a request")
          .Add({}, prometheus::Histogram::BucketBoundaries{.0005, .001, .0025, .005, .01, .025, .1,
                                                           .5, 2.5});
  prometheus::Family<prometheus::Counter>& reloads = Register(
      prometheus::BuildCounter(), "config_reloads_total", "Changes of configuration, by outcome");
  prometheus::Gauge& config_valid =
      Register(prometheus::BuildGauge(), "config_valid", "0 while the files on disk are refused")
          .Add({});
  prometheus::Gauge& kill_wait = Register(prometheus::BuildGauge(), "kill_wait_seconds",
                                          "KillWait as the scheduler published it; 0 if unknown")
                                     .Add({});
};

WebhookService::WebhookService(kube::Client& client, Config config)
    : client_(client), metrics_(std::make_unique<Metrics>()) {
  for (const char* phase : {"mutate", "validate"}) {
    for (const char* outcome : {"allowed", "refused", "malformed", "error"}) {
      metrics_->requests.Add({{"phase", phase}, {"outcome", outcome}});
    }
  }
  SetSchedulerStatus({});
  Adopt(std::move(config));
}

WebhookService::~WebhookService() = default;

void WebhookService::Reconfigure(Result<Config> config) {
  const bool valid = config.has_value();
  if (valid) {
    Adopt(std::move(*config));
    Log(LogLevel::kInfo, "reloaded the configuration");
  } else {
    metrics_->config_valid.Set(0);
    Log(LogLevel::kError, "keeping the last good configuration", {{"error", config.error()}});
  }
  metrics_->reloads.Add({{"outcome", valid ? "loaded" : "refused"}}).Increment();
}

void WebhookService::Adopt(Config config) {
  if (config.own_namespace.empty()) config.own_namespace = client_.DefaultNamespace();
  WatchScheduler(
      "/api/v1/namespaces/" + kube::Escape(config.own_namespace) +
      "/configmaps?fieldSelector=" + kube::Escape("metadata.name=" + config.instance + "-status"));
  const std::lock_guard lock(mutex_);
  config_ = std::make_shared<const Config>(std::move(config));
  metrics_->config_valid.Set(1);
}

// The last known status outlives its ConfigMap: it is a better guess than none.
void WebhookService::WatchScheduler(const std::string& path) {
  if (std::exchange(watched_path_, path) == path) return;
  const auto take = [this](const json& map) {
    SetSchedulerStatus(kube::StringMapOf(Field(map, "data")));
  };
  watch_ = {};
  watch_ = kube::StartWatch(client_, path,
                            {.on_listing = [] {},
                             .on_item = take,
                             .on_listed = [this] { ready_ = true; },
                             .on_changed = take,
                             .on_deleted = [](const json&) {},
                             .on_health =
                                 [](const kube::Response& response) {
                                   if (response.Ok()) return;
                                   Log(LogLevel::kWarning, "cannot read the scheduler's status",
                                       {{"error", response.Problem()}});
                                 }});
}

void WebhookService::SetSchedulerStatus(const StringMap& data) {
  const std::lock_guard lock(mutex_);
  scheduler_ =
      std::make_shared<const admission::SchedulerStatus>(admission::ReadSchedulerStatus(data));
  metrics_->kill_wait.Set(static_cast<double>(scheduler_->kill_wait.value_or(Seconds(0)).count()));
}

http::Response WebhookService::Judge(Phase phase, bool imposed, const std::string& body,
                                     std::string& outcome) {
  outcome = "malformed";
  const Result<json> request = admission::ParseRequest(body);
  if (!request) return {400, request.error() + "\n"};
  const std::string ns = TextOf(Field(*request, "namespace"));
  if (imposed && !text::IsDnsLabel(ns))
    return {400, "request.namespace is missing or not a name\n"};

  std::unique_lock lock(mutex_);
  const auto config = config_;
  const auto scheduler = scheduler_;
  lock.unlock();
  const auto read_owners = [&](const Pod& pod) { return owners_.LineageOf(ns, pod); };
  const auto review = [&](Namespace seen) {
    // The path says whether a profile is imposed: the registration exempts some namespaces.
    if (!imposed) seen.labels.clear();
    return admission::Review(phase, *request,
                             {*config, *scheduler, seen, read_owners, directory::LookUp});
  };
  // The cache could let a pod in under a profile that was just replaced, or refuse one for a user
  // who was just added. A user who was just removed is left to the scheduler.
  Result<admission::Answer> answer;
  if (!imposed) answer = review(namespaces_.Recall(ns));
  if (imposed || (answer && !answer->refusal.empty() && text::IsDnsLabel(ns))) {
    const Result<Namespace> live = namespaces_.Read(ns);
    if (!live) {
      outcome = "error";
      Log(LogLevel::kError, "cannot read a namespace",
          {{"namespace", ns}, {"error", live.error()}});
      return {503, "Berth's webhook cannot read the namespace: " + live.error() + "\n"};
    }
    answer = review(*live);
  }
  if (!answer) return {400, answer.error() + "\n"};
  outcome = !answer->refusal.empty() ? "refused" : answer->patched ? "patched" : "allowed";
  if (!answer->refusal.empty()) {
    const json& metadata = Field(*request, "object", "metadata");
    const std::string name = TextOf(Field(metadata, "name"));
    Log(LogLevel::kInfo, "refused",
        {{"kind", TextOf(Field(*request, "kind", "kind"))},
         {"object", ns + "/" + (name.empty() ? TextOf(Field(metadata, "generateName")) : name)},
         {"user", TextOf(Field(*request, "userInfo", "username"))},
         {"reason", answer->refusal}});
  }
  return {200, std::move(answer->body), "application/json"};
}

http::Response WebhookService::Admit(const http::Request& request) {
  // The registration sends namespaces that impose a profile to a path of their own.
  std::string_view path = request.path;
  constexpr std::string_view kImposed = "/imposed";
  const bool imposed = path.ends_with(kImposed);
  if (imposed) path.remove_suffix(kImposed.size());
  if (path != "/mutate" && path != "/validate") return {404, "use /mutate or /validate\n"};
  if (request.method != "POST") return {405, "use POST\n"};
  if (!request.content_type.starts_with("application/json"))
    return {415, "send application/json\n"};

  const auto began = std::chrono::steady_clock::now();
  std::string outcome;
  http::Response response =
      Judge(path == "/mutate" ? Phase::kMutate : Phase::kValidate, imposed, request.body, outcome);
  metrics_->duration.Observe(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
  metrics_->requests.Add({{"phase", std::string(path.substr(1))}, {"outcome", outcome}})
      .Increment();
  return response;
}

http::Response WebhookService::Report(const http::Request& request) const {
  if (request.path == "/metrics") {
    return {200, prometheus::TextSerializer().Serialize(metrics_->registry.Collect()),
            "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (request.path == "/readyz" && !ready_) return {503, "waiting for the API server\n"};
  if (request.path == "/readyz" || request.path == "/healthz") return {200, "ok\n"};
  return {404, "use /metrics, /healthz or /readyz\n"};
}

}  // namespace berth
