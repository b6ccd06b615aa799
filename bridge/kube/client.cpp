#include "bridge/kube/client.h"

#include <fmt/core.h>

#include <charconv>
#include <mutex>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/credentials.h"
#include "bridge/kube/transport.h"
#include "bridge/log/log.h"

namespace berth::kube {
namespace {

constexpr Seconds kSilenceLimit{10};
// So that refusals cannot start a storm of exec plugins.
constexpr Seconds kReloadPause{1};

Time Now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

struct Session {
  Credentials credentials;
  std::shared_ptr<Transport> transport;
};
using SessionPtr = std::shared_ptr<const Session>;

bool SameTls(const Credentials& a, const Credentials& b) {
  return a.authority_pem == b.authority_pem && a.certificate_pem == b.certificate_pem &&
         a.key_pem == b.key_pem;
}

Result<std::shared_ptr<Transport>> OpenTransport(const Access& access,
                                                 const Credentials& credentials) {
  const std::string rest = access.server.substr(access.server.find("//") + 2);
  if (rest.starts_with('[')) {
    return Fail("server " + access.server + " is an IPv6 address; give it a host name instead");
  }
  if (!access.server.starts_with("https://")) return Transport::Open(access.server, nullptr);
  const std::string host = rest.substr(0, rest.find_first_of(":/"));
  const auto tls = TlsClient::Make(
      {.authority_pem = credentials.authority_pem,
       .certificate_pem = credentials.certificate_pem,
       .key_pem = credentials.key_pem,
       .server_name = access.tls_server_name.empty() ? host : access.tls_server_name,
       .verify = access.verify});
  if (!tls) return Fail(tls.error());
  return Transport::Open(access.server, *tls);
}

std::optional<Duration> SilenceLimitOf(std::string_view path) {
  constexpr std::string_view kKey = "timeoutSeconds=";
  const auto at = path.rfind(kKey);
  if (at == std::string_view::npos) return std::nullopt;
  std::uint32_t seconds = 0;
  std::from_chars(path.data() + at + kKey.size(), path.data() + path.size(), seconds);
  return Seconds(seconds) + kSilenceLimit;
}

class RestClient final : public Client {
 public:
  explicit RestClient(Access access) : access_(std::move(access)) {}

  Response Send(const Request& request) override {
    return Perform({.request = request, .silence_limit = kSilenceLimit});
  }

  Response Stream(const std::string& path, const std::function<bool(std::string_view)>& on_data,
                  std::stop_token stop) override {
    const Request request{.path = path};
    return Perform({.request = request,
                    .silence_limit = SilenceLimitOf(path),
                    .on_data = on_data,
                    .stop = std::move(stop)});
  }

  std::string DefaultNamespace() const override { return access_.ns; }

  // Keeps the warm connections unless the certificates have changed.
  Result<void> Reload() {
    auto credentials = LoadCredentials(access_, Now());
    if (!credentials) return Fail(credentials.error());
    const SessionPtr old = Current();
    auto transport = old && SameTls(old->credentials, *credentials)
                         ? old->transport
                         : OpenTransport(access_, *credentials);
    if (!transport) return Fail(transport.error());
    const std::lock_guard lock(session_mutex_);
    session_ = std::make_shared<Session>(Session{std::move(*credentials), std::move(*transport)});
    return {};
  }

 private:
  SessionPtr Current() {
    const std::lock_guard lock(session_mutex_);
    return session_;
  }

  // The last good credentials stay in use when new ones cannot be had.
  SessionPtr Replace(const SessionPtr& stale) {
    const auto now = std::chrono::steady_clock::now();
    if (Current() != stale || now < next_reload_) return Current();
    if (const auto loaded = Reload(); !loaded) {
      Log(LogLevel::kWarning, "cannot renew the Kubernetes credentials",
          {{"error", loaded.error()}});
    }
    next_reload_ = std::chrono::steady_clock::now() + kReloadPause;
    return Current();
  }

  Response Perform(Exchange exchange) {
    SessionPtr session = Current();
    if (session->credentials.refresh_at && *session->credentials.refresh_at <= Now()) {
      // They are renewed early, so other threads need not wait for the one that does it.
      if (const std::unique_lock lock(reload_mutex_, std::try_to_lock); lock) {
        session = Replace(session);
      }
    }
    exchange.bearer_token = session->credentials.token;
    Response response = session->transport->Perform(exchange);
    if (response.status != 401) return response;

    std::unique_lock lock(reload_mutex_);
    const SessionPtr renewed = Replace(session);
    lock.unlock();
    exchange.bearer_token = renewed->credentials.token;
    const bool unchanged = renewed->transport == session->transport &&
                           renewed->credentials.token == session->credentials.token;
    return unchanged ? response : renewed->transport->Perform(exchange);
  }

  const Access access_;
  std::mutex session_mutex_;
  SessionPtr session_;
  std::mutex reload_mutex_;  // Held around Replace.
  std::chrono::steady_clock::time_point next_reload_;
};

}  // namespace

std::string Response::Problem() const {
  if (status == 0) return body;
  const auto parsed = ParseJson(body);
  std::string message = parsed ? TextOf(Field(*parsed, "message")) : "";
  if (!message.empty()) return message;
  message = body.substr(0, std::min<std::size_t>(body.find('\n'), 200));
  return fmt::format("HTTP status {}{}{}", status, message.empty() ? "" : ": ", message);
}

Result<std::unique_ptr<Client>> Connect(const std::string& kubeconfig, const std::string& context,
                                        Caller caller) {
  auto access = FindAccess(kubeconfig, context, caller);
  if (!access) return Fail(access.error());
  if (!access->verify) {
    Log(LogLevel::kWarning, "the kubeconfig sets insecure-skip-tls-verify",
        {{"server", access->server}});
  }
  auto client = std::make_unique<RestClient>(std::move(*access));
  if (const auto loaded = client->Reload(); !loaded) {
    return Fail("Kubernetes credentials: " + loaded.error());
  }
  return client;
}

std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '-' || c == '_' || c == '.' || c == '~';
    escaped += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return escaped;
}

}  // namespace berth::kube
