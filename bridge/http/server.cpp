#include "bridge/http/server.h"

#include <fmt/core.h>

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "bridge/http/serving_certificate.h"
#include "bridge/log/log.h"
#include "bridge/model/number.h"

namespace berth::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
// One handler type for every operation keeps this file's compile time down.
using Done = std::function<void(error_code, std::size_t)>;

constexpr std::size_t kReadBytes = 16384;
constexpr Duration kLinger{1000};
// The number of connections bounds what these take, so large ones cannot crowd them out.
constexpr std::size_t kSmallBody = 256 << 10;

class Connection;
using Connections = std::list<std::shared_ptr<Connection>>;

// What connections and replies share. Replies keep it alive after the server has gone.
struct Site {
  ServerOptions options;
  Handler handler;
  std::mutex mutex;
  bool serving = true;
  Connections connections;  // The longest silent first.
  std::atomic<std::size_t> bytes_held = 0;
};

// A body's part of max_bytes_held.
struct Holding {
  Holding(std::shared_ptr<Site> of, std::size_t size) : site(std::move(of)), bytes(size) {
    fits = (site->bytes_held += bytes) <= site->options.max_bytes_held;
  }
  Holding(const Holding&) = delete;
  ~Holding() { site->bytes_held -= bytes; }

  const std::shared_ptr<Site> site;
  const std::size_t bytes;
  bool fits = false;
};

std::string Serialize(const Response& response, bool keep_alive, bool with_body) {
  std::string text = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n",
      response.status, std::string(beast::obsolete_reason(beast::int_to_status(response.status))),
      response.content_type, response.body.size(), keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : response.headers) text += name + ": " + value + "\r\n";
  text += "\r\n";
  if (with_body) text += response.body;
  return text;
}

// Runs on its socket's strand, except where a method says otherwise.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<Site> site, tcp::socket socket, SSL_CTX* tls)
      : site_(std::move(site)), socket_(std::move(socket)), timer_(socket_.get_executor()) {
    error_code ignored;
    socket_.set_option(tcp::no_delay(true), ignored);
    if (tls == nullptr) return;
    SSL_CTX_up_ref(tls);
    asio::ssl::context context(tls);
    tls_.emplace(socket_, context);
  }

  // From any thread.
  void Admit() {
    const std::lock_guard lock(site_->mutex);
    Connections& all = site_->connections;
    if (!all.empty() && all.size() >= site_->options.max_connections) {
      all.front()->place_.reset();
      all.front()->Post([oldest = all.front()] { oldest->Close(); });
      all.pop_front();
    }
    place_ = all.insert(all.end(), shared_from_this());
    Post([self = shared_from_this()] { self->Start(); });
  }

 private:
  enum class State { kIdle, kReceiving, kHandling, kSending, kClosing };

  void Post(std::function<void()> work) { asio::post(socket_.get_executor(), std::move(work)); }

  Done Then(std::function<void(std::size_t)> next) {
    return [self = shared_from_this(), next = std::move(next)](error_code error, std::size_t size) {
      if (error || !self->socket_.is_open()) return self->Close();
      next(size);
    };
  }

  void Enter(State state, Duration limit) {
    state_ = state;
    timer_.expires_after(limit);
    timer_.async_wait([self = shared_from_this(), step = ++step_](error_code error) {
      if (!error && step == self->step_) self->TimeOut();
    });
  }

  void TimeOut() {
    if (state_ == State::kReceiving) return Refuse(408, "the request did not arrive in time");
    if (state_ == State::kHandling) return Refuse(503, "no answer was ready in time; try again");
    Close();
  }

  void Start() {
    Enter(State::kIdle, site_->options.request_timeout);
    if (!tls_) return Read();
    const Done done = Then([this](std::size_t) {
      MarkActive();
      Read();
    });
    tls_->async_handshake(asio::ssl::stream_base::server,
                          [done](error_code error) { done(error, 0); });
  }

  void Read() {
    reading_ = true;
    Done done = Then([this](std::size_t size) {
      reading_ = false;
      MarkActive();
      if (state_ == State::kClosing) return Read();
      input_.append(chunk_.data(), size);
      Parse();
    });
    if (tls_) return tls_->async_read_some(asio::buffer(chunk_), std::move(done));
    socket_.async_read_some(asio::buffer(chunk_), std::move(done));
  }

  void Write(std::string text, std::function<void(std::size_t)> next) {
    output_ = std::move(text);
    if (tls_) return asio::async_write(*tls_, asio::buffer(output_), Then(std::move(next)));
    asio::async_write(socket_, asio::buffer(output_), Then(std::move(next)));
  }

  void Parse() {
    const ServerOptions& limits = site_->options;
    if (state_ == State::kIdle) {
      parser_.emplace();
      parser_->header_limit(limits.max_header_bytes);
      parser_->body_limit(limits.max_body_bytes);
      header_bytes_ = 0;
      Enter(State::kReceiving, limits.request_timeout);
    }
    const bool had_header = parser_->is_header_done();
    error_code error;
    while (!error && !input_.empty() && !parser_->is_done()) {
      const bool in_header = !parser_->is_header_done();
      const std::size_t used = parser_->put(asio::buffer(input_), error);
      input_.erase(0, used);
      if (in_header) header_bytes_ += used;
    }
    const bool starved = error == beast::error::need_more;
    // Beast limits neither the sum of the header's parts nor chunk extensions and trailers.
    if (error == beast::error::header_limit ||
        header_bytes_ + (starved ? input_.size() : 0) > limits.max_header_bytes) {
      return Refuse(431, fmt::format("the header exceeds {} bytes", limits.max_header_bytes));
    }
    if (error == beast::error::body_limit) {
      return Refuse(413, fmt::format("the body exceeds {} bytes", limits.max_body_bytes));
    }
    if (error && !starved) return Refuse(400, "not an HTTP request: " + error.message());
    if (!holding_ && parser_->is_header_done()) {
      // A body in chunks may grow to the limit.
      const std::size_t size =
          parser_->chunked() ? limits.max_body_bytes : parser_->content_length().value_or(0);
      if (size > kSmallBody) holding_ = std::make_shared<Holding>(site_, size);
      if (holding_ && !holding_->fits)
        return Refuse(503, "too many large requests at once; try again");
    }
    if (parser_->is_done()) return Handle();
    if (!had_header && parser_->is_header_done() &&
        boost::beast::iequals(parser_->get()[beast::field::expect], "100-continue")) {
      Enter(State::kSending, limits.request_timeout);
      return Write("HTTP/1.1 100 Continue\r\n\r\n", [this](std::size_t) {
        Enter(State::kReceiving, site_->options.request_timeout);
        Read();
      });
    }
    Read();
  }

  void Handle() {
    auto& message = parser_->get();
    const std::string target(message.target());
    const auto mark = target.find('?');
    Request request{.method = std::string(message.method_string()),
                    .path = target.substr(0, mark),
                    .content_type = std::string(message[beast::field::content_type]),
                    .body = std::move(message.body()),
                    .query = mark == std::string::npos ? "" : target.substr(mark + 1),
                    .authorization = std::string(message[beast::field::authorization])};
    Enter(State::kHandling, site_->options.request_timeout);
    try {
      site_->handler(std::move(request), MakeReply());
    } catch (const std::exception& error) {
      Log(LogLevel::kError, "a request handler failed", {{"error", error.what()}});
      Refuse(500, "internal error");
    }
  }

  Reply MakeReply() {
    return [site = site_, weak = weak_from_this(), step = step_,
            holding = std::move(holding_)](Response response) {
      const std::lock_guard lock(site->mutex);
      const auto self = site->serving ? weak.lock() : nullptr;
      if (!self) return;
      self->Post([self, step, response = std::move(response)] {
        if (step == self->step_) self->Respond(response);
      });
    };
  }

  void Respond(const Response& response) {
    const bool keep_alive = parser_->keep_alive();
    const bool with_body = parser_->get().method() != beast::verb::head;
    Enter(State::kSending, site_->options.request_timeout);
    Write(Serialize(response, keep_alive, with_body), [this, keep_alive](std::size_t) {
      output_ = std::string();
      if (!keep_alive) return Linger();
      Enter(State::kIdle, site_->options.idle_timeout);
      input_.empty() ? Read() : Parse();
    });
  }

  void Refuse(int status, const std::string& reason) {
    Enter(State::kClosing, kLinger);
    parser_.reset();
    holding_.reset();
    Write(Serialize({.status = status, .body = reason + "\n"}, false, true),
          [this](std::size_t) { Linger(); });
  }

  // Closing with input unread would reset the connection, and the client could lose the answer.
  void Linger() {
    Enter(State::kClosing, kLinger);
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);
    if (!reading_) Read();
  }

  // Only what the peer sends counts: a write's completion may be handled after later requests.
  void MarkActive() {
    const std::lock_guard lock(site_->mutex);
    if (place_) site_->connections.splice(site_->connections.end(), site_->connections, *place_);
  }

  void Close() {
    ++step_;
    error_code ignored;
    socket_.close(ignored);
    timer_.cancel();
    const std::lock_guard lock(site_->mutex);
    if (place_) site_->connections.erase(*place_);
    place_.reset();
  }

  const std::shared_ptr<Site> site_;
  std::optional<Connections::iterator> place_;  // Guarded by the site's mutex.
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  asio::steady_timer timer_;
  State state_ = State::kIdle;
  std::uint64_t step_ = 0;  // Counts changes of state, to tell late timers and replies.
  bool reading_ = false;
  std::array<char, kReadBytes> chunk_;
  std::string input_;
  std::string output_;
  std::size_t header_bytes_ = 0;
  std::shared_ptr<Holding> holding_;
  std::optional<beast::request_parser<beast::string_body>> parser_;
};

class BeastServer final : public Server {
 public:
  BeastServer(ServerOptions options, Handler handler, std::optional<ServingCertificate> tls)
      : tls_(std::move(tls)) {
    site_->options = std::move(options);
    site_->handler = std::move(handler);
  }

  ~BeastServer() override {
    io_.stop();
    threads_.clear();
    Handler handler;  // Released outside the lock, since what it holds may call a Reply.
    const std::lock_guard lock(site_->mutex);
    site_->serving = false;
    site_->connections.clear();
    handler.swap(site_->handler);
  }

  int Port() const override { return port_; }

  // Throws boost::system::system_error.
  void Listen(const std::string& host, std::uint16_t port) {
    tcp::endpoint endpoint(tcp::v6(), port);
    if (!host.empty()) {
      endpoint = {tcp::resolver(io_).resolve(host, "0", {}).begin()->endpoint().address(), port};
    }
    error_code error;
    acceptor_.open(endpoint.protocol(), error);
    if (error) {  // The kernel may lack IPv6.
      if (host.empty()) endpoint = {tcp::v4(), port};
      acceptor_.open(endpoint.protocol());
    }
    if (endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false));
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    port_ = acceptor_.local_endpoint().port();
    Accept();
    for (int i = 0; i < std::max(1, site_->options.threads); ++i) {
      threads_.emplace_back([this] { io_.run(); });
    }
  }

 private:
  void Accept() {
    acceptor_.async_accept(asio::make_strand(io_), [this](error_code error, tcp::socket socket) {
      if (error) {  // Most likely out of file descriptors, so trying at once would spin.
        Log(LogLevel::kWarning, "cannot accept a connection", {{"error", error.message()}});
        pause_.expires_after(Duration(250));
        return pause_.async_wait([this](error_code) { Accept(); });
      }
      std::make_shared<Connection>(site_, std::move(socket), tls_ ? tls_->Current() : nullptr)
          ->Admit();
      Accept();
    });
  }

  const std::shared_ptr<Site> site_ = std::make_shared<Site>();
  std::optional<ServingCertificate> tls_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  int port_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(ServerOptions options, Handler handler) {
  const std::string listen = options.listen;
  const auto colon = listen.rfind(':');
  const auto port = ParseNumber<std::uint16_t>(listen.substr(colon + 1));
  if (colon == std::string::npos || !port) {
    return Fail("\"" + listen + "\" is no address to listen on; write HOST:PORT or :PORT");
  }
  std::string host = listen.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  std::optional<ServingCertificate> tls;
  if (options.key_pair || !options.certificate_file.empty() || !options.key_file.empty()) {
    auto loaded = options.key_pair
                      ? ServingCertificate::Of(*options.key_pair)
                      : ServingCertificate::Load(options.certificate_file, options.key_file);
    if (!loaded) return Fail(loaded.error());
    tls = std::move(*loaded);
  }
  try {
    auto server =
        std::make_unique<BeastServer>(std::move(options), std::move(handler), std::move(tls));
    server->Listen(host, *port);
    return server;
  } catch (const boost::system::system_error& error) {
    return Fail("cannot listen on " + listen + ": " + error.code().message());
  }
}

}  // namespace berth::http
