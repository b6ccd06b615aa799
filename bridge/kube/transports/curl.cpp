// The only file that uses libcurl. The caller's own thread drives its exchange, on a connection
// that it has to itself, so a request changes hands nowhere. HTTP/2 would save connections, but
// only if one thread served them all.
#include <curl/curl.h>

#include <mutex>
#include <vector>

#include "bridge/kube/transport.h"

namespace berth::kube {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxBodyBytes = 512 << 20;
constexpr int kLongestPollMilliseconds = 60'000;

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(kFree), kFree>>;

Owned<curl_slist, curl_slist_free_all> HeadersOf(const Exchange& exchange) {
  const Request& request = exchange.request;
  // libcurl would otherwise ask for leave to send a large body.
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  const auto add = [&](std::string line, std::string_view value) {
    if (!value.empty()) list = curl_slist_append(list, line.append(value).c_str());
  };
  add("Accept: ", request.accept);
  add("Authorization: Bearer ", exchange.bearer_token);
  if (!request.body.empty()) add("Content-Type: ", request.content_type);
  return Owned<curl_slist, curl_slist_free_all>(list);
}

// One connection, which stays open between exchanges.
class Connection {
 public:
  Connection(const std::string& server, TlsClient* tls) : server_(server), tls_(tls) {
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_USERAGENT, "berth");
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_PROXY, "");
    Set(CURLOPT_ERRORBUFFER, error_);
    Set(CURLOPT_WRITEFUNCTION, Receive);
    Set(CURLOPT_WRITEDATA, &received_);
    if (tls == nullptr) return;
    // TlsClient has the authorities and checks the name. Without it, no server is trusted.
    Set(CURLOPT_CAINFO, nullptr);
    Set(CURLOPT_CAPATH, nullptr);
    Set(CURLOPT_SSL_VERIFYHOST, 0L);
    Set(CURLOPT_SSL_CTX_FUNCTION, ConfigureTls);
    Set(CURLOPT_SSL_CTX_DATA, tls);
  }

  Response Perform(const Exchange& exchange) {
    const Request& request = exchange.request;
    const auto headers = HeadersOf(exchange);
    Set(CURLOPT_URL, (server_ + request.path).c_str());
    Set(CURLOPT_HTTPHEADER, headers.get());
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    Set(CURLOPT_POSTFIELDS, request.body.data());
    if (request.body.empty()) Set(CURLOPT_HTTPGET, 1L);
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());

    curl_multi_add_handle(multi_.get(), easy_.get());
    const Owned<Connection, Detach> attached(this);
    const std::stop_callback wake(exchange.stop, [this] { curl_multi_wakeup(multi_.get()); });
    return Collect(exchange);
  }

 private:
  static std::size_t Receive(char* data, std::size_t, std::size_t size, void* received) {
    static_cast<std::string*>(received)->append(data, size);
    return size;
  }

  static CURLcode ConfigureTls(CURL*, void* context, void* tls) {
    static_cast<TlsClient*>(tls)->Configure(static_cast<SSL_CTX*>(context));
    return CURLE_OK;
  }

  // This closes a connection whose answer has not been read to its end.
  static void Detach(Connection* self) {
    curl_multi_remove_handle(self->multi_.get(), self->easy_.get());
    self->received_ = {};
  }

  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  template <typename Value>
  Value Get(CURLINFO what) const {
    Value value = 0;
    curl_easy_getinfo(easy_.get(), what, &value);
    return value;
  }

  // Reads what has come, and gives the outcome once there is one.
  std::optional<CURLcode> Advance() {
    int count = 0;
    if (curl_multi_perform(multi_.get(), &count) != CURLM_OK) return CURLE_FAILED_INIT;
    const CURLMsg* done = curl_multi_info_read(multi_.get(), &count);
    return done ? std::optional(done->data.result) : std::nullopt;
  }

  Response Collect(const Exchange& exchange) {
    Response response;
    auto heard_at = Clock::now();
    while (true) {
      const std::size_t had = received_.size();
      const std::optional<CURLcode> outcome = Advance();
      const bool has_news = received_.size() > had;
      if (outcome || has_news)
        response.status = static_cast<int>(Get<long>(CURLINFO_RESPONSE_CODE));
      if (exchange.stop.stop_requested())
        return response.status != 0 ? response : NoAnswer("the request was stopped");
      if (has_news && response.Ok() && exchange.on_data) {
        if (!exchange.on_data(received_)) return response;
        received_.clear();
      }
      if (received_.size() > kMaxBodyBytes) return NoAnswer("its answer exceeds 512 MiB");
      if (outcome) return Conclude(*outcome, response.status);

      if (has_news) heard_at = Clock::now();
      Duration wait(kLongestPollMilliseconds);
      if (const auto& limit = exchange.silence_limit) {
        wait = std::min(wait, std::chrono::ceil<Duration>(heard_at + *limit - Clock::now()));
        if (wait <= Duration(0))
          return NoAnswer("silent for " + std::to_string(*limit / Seconds(1)) + " s");
      }
      curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(wait.count()), nullptr);
    }
  }

  Response Conclude(CURLcode outcome, int status) {
    if (outcome == CURLE_OK) {
      const auto wait = std::clamp<curl_off_t>(Get<curl_off_t>(CURLINFO_RETRY_AFTER), 0, 3600);
      return {status, std::move(received_), Seconds(wait)};
    }
    const std::string why = error_[0] != '\0' ? error_ : curl_easy_strerror(outcome);
    if (outcome == CURLE_URL_MALFORMAT) return {.body = "cannot form the request: " + why};
    const std::string refusal = tls_ != nullptr && status == 0 ? tls_->Refusal() : "";
    return NoAnswer(refusal.empty() ? why : refusal);
  }

  Response NoAnswer(const std::string& why) const {
    return {.body = "no answer from " + server_ + ": " + why};
  }

  const std::string& server_;
  const TlsClient* const tls_;
  std::string received_;
  char error_[CURL_ERROR_SIZE] = {};
  const Owned<CURLM, curl_multi_cleanup> multi_{curl_multi_init()};
  const Owned<CURL, curl_easy_cleanup> easy_{curl_easy_init()};
};

class CurlTransport final : public Transport {
 public:
  CurlTransport(std::string server, std::shared_ptr<TlsClient> tls)
      : server_(std::move(server)), tls_(std::move(tls)) {}

  Response Perform(const Exchange& exchange) override {
    std::unique_ptr<Connection> connection = Take();
    Response response = connection->Perform(exchange);
    const std::lock_guard lock(mutex_);
    // What broke this connection has most likely broken the idle ones too.
    if (response.status == 0) {
      idle_.clear();
    } else {
      idle_.push_back(std::move(connection));
    }
    return response;
  }

 private:
  std::unique_ptr<Connection> Take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<Connection>(server_, tls_.get());
    std::unique_ptr<Connection> warmest = std::move(idle_.back());
    idle_.pop_back();
    return warmest;
  }

  const std::string server_;
  const std::shared_ptr<TlsClient> tls_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace

Result<std::shared_ptr<Transport>> Transport::Open(const std::string& server,
                                                   std::shared_ptr<TlsClient> tls) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (started != CURLE_OK) return Fail(std::string("libcurl: ") + curl_easy_strerror(started));
  const Owned<CURLU, curl_url_cleanup> url(curl_url());
  if (const CURLUcode error = curl_url_set(url.get(), CURLUPART_URL, server.c_str(), 0))
    return Fail("server \"" + server + "\" is not a usable URL: " + curl_url_strerror(error));
  return std::make_shared<CurlTransport>(server, std::move(tls));
}

}  // namespace berth::kube
