#include "issuer/serve.h"

#include <fmt/core.h>

#include <atomic>

#include "bridge/http/pem.h"
#include "bridge/kube/kubeconfig.h"
#include "bridge/log/log.h"
#include "bridge/policy/text.h"
#include "bridge/threads/stop_signals.h"
#include "bridge/threads/worker_pool.h"
#include "issuer/issuer.h"

namespace berth::issuer {
namespace {

constexpr Seconds kSweepInterval{10};
// A credential of auth/slurm can list all of its user's groups.
constexpr std::size_t kLongestCredential = 64 << 10;

Result<void> CheckConfig(const Config& config) {
  const std::string& name = config.credentials.profile;
  const auto profile = config.profiles.find(name);
  if (profile == config.profiles.end())
    return Fail(fmt::format("credentials.profile is {}: name a profile of profileConfig",
                            text::Quote(name)));
  const std::string& scheduler = profile->second.scheduler_name;
  if (!scheduler.empty() && !text::Contains(config.scheduler.names, scheduler))
    return Fail(
        fmt::format("profile {} names the scheduler {}, whose pods would bypass Slurm: name Berth",
                    name, scheduler));
  if (!config.scheduler.cluster_scope)
    return Fail("users' namespaces are made on demand: set scheduler.scope.type to cluster");
  if (!text::IsDnsLabel(NamespaceOfUser(config.instance, UINT32_MAX)))
    return Fail(
        fmt::format("instance {} is too long to begin the name of a user's namespace: shorten it",
                    config.instance));
  return {};
}

Result<ApiAddress> FindApiAddress(const Config& config, const std::string& kubeconfig) {
  const auto access = kube::FindAccess(kubeconfig, "", kube::Caller::kService);
  if (!access) return Fail(access.error());
  const std::string& given = config.credentials.api_server;
  return access->authority.Read().map([&](const std::string& pem) {
    return ApiAddress{given.empty() ? access->server : given, pem};
  });
}

}  // namespace

Result<void> Serve(const Config& config, const Options& options) {
  const StopSignals signals;
  if (auto checked = CheckConfig(config); !checked) return checked;
  const auto client = kube::Connect(options.kubeconfig);
  if (!client) return Fail(client.error());
  const auto api = FindApiAddress(config, options.kubeconfig);
  if (!api) return Fail(api.error());
  const auto key_pair = http::KeyPair::MakeSelfSigned();
  if (!key_pair) return Fail(key_pair.error());

  const auto slurm = slurm::Open();
  const Accounts accounts(**client, config, options.role);
  Issuer issuer(config, accounts, *slurm, *api, DigestOfCertificate(key_pair->Leaf()));
  WorkerPool workers(8, 256);
  const auto server =
      http::Server::Start({.listen = options.listen,
                           .key_pair = std::make_shared<const http::KeyPair>(*key_pair),
                           .max_body_bytes = kLongestCredential,
                           .request_timeout = Seconds(20),
                           .idle_timeout = Seconds(20)},
                          [&](http::Request request, const http::Reply& reply) {
                            if (!workers.Post([&issuer, reply, request = std::move(request)] {
                                  reply(issuer.Answer(request));
                                }))
                              reply({503, "Berth's issuer is overloaded or stopping"});
                          });
  if (!server) return Fail(server.error());
  std::atomic<bool> is_ready = false;
  const auto health = http::Server::Start(
      {.listen = options.health_listen},
      [&](const http::Request& request, const http::Reply& reply) {
        if (request.path != "/healthz" && request.path != "/readyz")
          return reply({404, "use /healthz or /readyz\n"});
        reply(request.path == "/healthz" || is_ready ? http::Response{200, "ok\n"}
                                                     : http::Response{503, "waiting for Slurm\n"});
      });
  if (!health) return Fail(health.error());

  do {
    const auto swept = issuer.ReadSite().and_then([&] {
      is_ready = true;
      return issuer.RevokeForEndedJobs();
    });
    if (!swept) Log(LogLevel::kWarning, "cannot look for ended jobs", {{"error", swept.error()}});
  } while (!signals.ArriveWithin(is_ready ? kSweepInterval : Seconds(1)));
  workers.Finish();
  return {};
}

}  // namespace berth::issuer
