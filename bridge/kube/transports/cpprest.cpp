// The only file that uses cpprestsdk.
#define _TURN_OFF_PLATFORM_STRING

// Boost 1.74's Asio forgets to include this.
#include <utility>

#include <cpprest/http_client.h>
#include <pplx/threadpool.h>

#include <condition_variable>
#include <mutex>

#include "bridge/kube/transport.h"
#include "bridge/model/number.h"

namespace {
thread_local bool inside_cpprest = false;
}  // namespace

// For each new connection cpprestsdk parses all the system's authorities (75 ms), which TlsClient
// then discards. It does so before any callback, and has no setting against it. OpenSSL has only
// SSL_CERT_FILE, which would also blind TlsClient and credential plugins. So this definition must
// take the place of OpenSSL's in the whole process, but it differs for cpprestsdk alone.
extern "C" int SSL_CTX_set_default_verify_paths(SSL_CTX* context) {
  if (inside_cpprest) return 1;
  return X509_STORE_set_default_paths(SSL_CTX_get_cert_store(context));
}

namespace berth::kube {
namespace {

namespace rest = web::http;
namespace streams = Concurrency::streams;

constexpr std::size_t kPauseAboveBytes = 1 << 20;
constexpr std::size_t kMaxBodyBytes = 512 << 20;

// Carries one response from cpprestsdk's thread to the caller's. cpprestsdk's own buffer has no
// limit; this one withholds the completion of a write, which stops it reading the socket.
class Mailbox final : public streams::details::streambuf_state_manager<std::uint8_t> {
 public:
  struct News {
    int status = 0;
    Duration retry_after{0};
    std::string data;
    bool ended = false;
    std::string failure;
    int error_number = 0;
  };

  Mailbox() : streambuf_state_manager(std::ios_base::out) {}

  void Begin(const rest::http_response& response) {
    std::string header;
    response.headers().match("Retry-After", header);
    const auto seconds = ParseNumber<std::uint16_t>(header).value_or(0);
    const std::lock_guard lock(mutex_);
    news_.status = response.status_code();
    news_.retry_after = Seconds(seconds);
    if (!news_.data.empty()) changed_.notify_one();
  }

  void End(std::string failure, int error_number) {
    const std::lock_guard lock(mutex_);
    news_.ended = true;
    news_.failure = std::move(failure);
    news_.error_number = error_number;
    changed_.notify_one();
  }

  // Nothing after a silence or a stop.
  std::optional<News> Take(Duration silence_limit, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto ready = [&] { return news_.ended || (news_.status != 0 && !news_.data.empty()); };
    if (!changed_.wait_for(lock, stop, silence_limit, ready)) return std::nullopt;
    Resume();
    std::string data = std::exchange(news_.data, {});
    News news = news_;
    news.data = std::move(data);
    return news;
  }

  void Abandon() {
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
    Resume();
  }

 private:
  void Resume() {
    if (paused_) paused_->set(paused_bytes_);
    paused_.reset();
  }

  pplx::task<std::size_t> _putn(const std::uint8_t* data, std::size_t size) override {
    const std::lock_guard lock(mutex_);
    if (!abandoned_) news_.data.append(reinterpret_cast<const char*>(data), size);
    changed_.notify_one();
    if (abandoned_ || news_.data.size() <= kPauseAboveBytes) return pplx::task_from_result(size);
    paused_bytes_ = size;
    return pplx::create_task(paused_.emplace());
  }

  // The rest of the interface, which a response's body never uses.
  static pplx::task<int_type> NoByte() { return pplx::task_from_result(traits::eof()); }
  bool can_seek() const override { return false; }
  bool has_size() const override { return false; }
  utility::size64_t size() const override { return 0; }
  std::size_t buffer_size(std::ios_base::openmode) const override { return 0; }
  void set_buffer_size(std::size_t, std::ios_base::openmode) override {}
  std::size_t in_avail() const override { return 0; }
  pos_type getpos(std::ios_base::openmode) const override { return -1; }
  pos_type seekpos(pos_type, std::ios_base::openmode) override { return -1; }
  pos_type seekoff(off_type, std::ios_base::seekdir, std::ios_base::openmode) override {
    return -1;
  }
  bool acquire(std::uint8_t*&, std::size_t&) override { return false; }
  void release(std::uint8_t*, std::size_t) override {}
  pplx::task<int_type> _putc(std::uint8_t) override { return NoByte(); }
  pplx::task<int_type> _bumpc() override { return NoByte(); }
  pplx::task<int_type> _getc() override { return NoByte(); }
  pplx::task<int_type> _nextc() override { return NoByte(); }
  pplx::task<int_type> _ungetc() override { return NoByte(); }
  int_type _sbumpc() override { return traits::eof(); }
  int_type _sgetc() override { return traits::eof(); }
  pplx::task<std::size_t> _getn(std::uint8_t*, std::size_t) override {
    return pplx::task_from_result<std::size_t>(0);
  }
  std::size_t _scopy(std::uint8_t*, std::size_t) override { return 0; }
  pplx::task<bool> _sync() override { return pplx::task_from_result(true); }
  std::uint8_t* _alloc(std::size_t) override { return nullptr; }
  void _commit(std::size_t) override {}

  std::mutex mutex_;
  std::condition_variable_any changed_;
  News news_;
  std::optional<pplx::task_completion_event<std::size_t>> paused_;
  std::size_t paused_bytes_ = 0;
  bool abandoned_ = false;
};

// Both tasks are always awaited: pplx aborts the process over an exception that nobody read.
void Deliver(const pplx::task<rest::http_response>& task, const std::shared_ptr<Mailbox>& mailbox,
             bool whole) {
  task.then([mailbox, whole](const pplx::task<rest::http_response>& done) {
    try {
      const rest::http_response response = done.get();
      if (whole) return mailbox->End("", 0);
      mailbox->Begin(response);
      Deliver(response.content_ready(), mailbox, true);
    } catch (const rest::http_exception& error) {
      mailbox->End(error.what(), error.error_code().value());
    } catch (const std::exception& error) {
      mailbox->End(error.what(), 0);
    }
  });
}

// cpprestsdk makes a connection on the caller's thread, and a replacement for it on its own.
pplx::task<rest::http_response> Begin(rest::client::http_client& client,
                                      const rest::http_request& request,
                                      const pplx::cancellation_token& token) {
  struct Inside {
    Inside() { inside_cpprest = true; }
    ~Inside() { inside_cpprest = false; }
  } const inside;
  return client.request(request, token);
}

class CpprestTransport final : public Transport {
 public:
  CpprestTransport(const std::string& server, std::shared_ptr<TlsClient> tls)
      : server_(server), tls_(std::move(tls)), calls_(NewPool()), streams_(NewPool()) {}

  Response Perform(const Exchange& exchange) override {
    try {
      Attempt attempt = Try(exchange);
      if (attempt.found_closed) attempt = Try(exchange);
      return std::move(attempt.response);
    } catch (const std::exception& error) {
      return {.body = std::string("cannot form the request: ") + error.what()};
    }
  }

 private:
  using Pool = std::shared_ptr<rest::client::http_client>;

  struct Attempt {
    Response response;
    bool found_closed = false;
  };

  Pool NewPool() const {
    rest::client::http_client_config config;
    config.set_timeout(kForever);  // Each exchange keeps its own time.
    config.set_max_redirects(0);   // A redirect would carry the token along.
    config.set_tlsext_sni_enabled(false);
    config.set_ssl_context_callback([tls = tls_](boost::asio::ssl::context& context) {
      tls->Configure(context.native_handle());
    });
    return std::make_shared<rest::client::http_client>(server_, config);
  }

  static rest::http_request Form(const Exchange& exchange) {
    const Request& request = exchange.request;
    rest::http_request formed(request.method);
    formed.set_request_uri(request.path);
    formed.headers().add("Accept", std::string(request.accept));
    formed.headers().add("User-Agent", "berth");
    if (!exchange.bearer_token.empty()) {
      formed.headers().add("Authorization", "Bearer " + std::string(exchange.bearer_token));
    }
    if (request.body.empty()) return formed;
    // As bytes: given a string, cpprestsdk casts its buffer to an unrelated type.
    formed.set_body(std::vector<unsigned char>(request.body.begin(), request.body.end()));
    formed.headers().set_content_type(std::string(request.content_type));
    return formed;
  }

  Attempt Try(const Exchange& exchange) {
    // Streams have a pool of their own, so that they never take the fast path's warm connection.
    Pool& slot = exchange.on_data ? streams_ : calls_;
    std::unique_lock lock(mutex_);
    const Pool pool = slot;
    lock.unlock();

    const auto mailbox = std::make_shared<Mailbox>();
    rest::http_request request = Form(exchange);
    request.set_response_stream(streams::streambuf<std::uint8_t>(mailbox).create_ostream());
    const pplx::cancellation_token_source cancellation;
    Deliver(Begin(*pool, request, cancellation.get_token()), mailbox, false);

    bool ended = false;
    Attempt attempt = Collect(exchange, *mailbox, ended);
    if (!ended) {
      mailbox->Abandon();
      // Cancelling closes the socket, which is safe only on the thread that uses it.
      pplx::create_task([cancellation] { cancellation.cancel(); });
    }
    if (attempt.response.status == 0) {
      // What broke this connection has most likely broken the idle ones too.
      lock.lock();
      if (slot == pool) slot = NewPool();
    }
    return attempt;
  }

  Attempt Collect(const Exchange& exchange, Mailbox& mailbox, bool& ended) const {
    const Duration limit = exchange.silence_limit.value_or(kForever);
    Response response;
    while (!ended) {
      const auto news = mailbox.Take(limit, exchange.stop);
      if (exchange.stop.stop_requested()) {
        return {response.status != 0 ? response : NoAnswer("the request was stopped")};
      }
      if (!news) return {NoAnswer("silent for " + std::to_string(limit.count() / 1000) + " s")};
      ended = news->ended;
      response.status = news->status;
      response.retry_after = news->retry_after;
      if (!response.Ok() || !exchange.on_data) {
        response.body += news->data;
      } else if (!news->data.empty() && !exchange.on_data(news->data)) {
        break;
      }
      if (response.body.size() > kMaxBodyBytes) return {NoAnswer("its answer exceeds 512 MiB")};
      if (news->failure.empty()) continue;
      const std::string refusal = tls_ && news->status == 0 ? tls_->Refusal() : "";
      const bool closed = news->error_number == EPIPE || news->error_number == ECONNRESET;
      return {NoAnswer(refusal.empty() ? news->failure : refusal), closed && news->status == 0};
    }
    return {std::move(response)};
  }

  Response NoAnswer(const std::string& why) const {
    return {.body = "no answer from " + server_ + ": " + why};
  }

  static constexpr std::chrono::hours kForever{24 * 365};
  const std::string server_;
  const std::shared_ptr<TlsClient> tls_;
  std::mutex mutex_;
  Pool calls_;
  Pool streams_;
};

}  // namespace

Result<std::shared_ptr<Transport>> Transport::Open(const std::string& server,
                                                   std::shared_ptr<TlsClient> tls) {
  // Nothing blocks on cpprestsdk's pool, and it uses no strands: one thread is enough, and safest.
  static std::once_flag started;
  std::call_once(started, [] {
    crossplat::threadpool::initialize_with_threads(1);
    pplx::create_task([] { inside_cpprest = true; }).wait();
  });
  try {
    return std::make_shared<CpprestTransport>(server, std::move(tls));
  } catch (const std::exception& error) {
    return Fail("server \"" + server + "\" is not a usable URL: " + error.what());
  }
}

}  // namespace berth::kube
