#include "issuer/client/connection.h"

#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "issuer/proof/statement.h"

namespace berth::issuer {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;

// Only asynchronous operations can time out.
Result<void> Run(asio::io_context& io, auto start) {
  beast::error_code outcome;
  start([&outcome](beast::error_code error, auto&&...) { outcome = error; });
  io.restart();
  io.run();
  return outcome ? Fail(outcome.message()) : Result<void>();
}

class BeastConnection final : public Connection {
 public:
  Result<void> Connect(const Endpoint& endpoint) {
    beast::error_code error;
    const auto addresses =
        asio::ip::tcp::resolver(io_).resolve(endpoint.host, endpoint.port, error);
    if (error) return Fail(error.message());
    SSL_set_min_proto_version(stream_.native_handle(), TLS1_3_VERSION);
    stream_.next_layer().expires_after(Seconds(5));
    return Run(io_, [&](auto done) { stream_.next_layer().async_connect(addresses, done); })
        .and_then([&] {
          stream_.next_layer().socket().set_option(asio::ip::tcp::no_delay(true), error);
          return Run(io_, [&](auto done) {
            stream_.async_handshake(asio::ssl::stream_base::client, done);
          });
        });
  }

  std::string PeersCertificate() override {
    const X509* certificate = SSL_get0_peer_certificate(stream_.native_handle());
    return certificate != nullptr ? DigestOfCertificate(*certificate) : "";
  }

  Result<Reply> Send(std::string_view path, const std::string& body) override {
    namespace http = beast::http;
    http::request<http::string_body> request(body.empty() ? http::verb::get : http::verb::post,
                                             std::string(path), 11, body);
    request.set(http::field::host, "berth");
    request.prepare_payload();
    http::response<http::string_body> response;
    stream_.next_layer().expires_after(Seconds(25));
    return Run(io_, [&](auto done) { http::async_write(stream_, request, done); })
        .and_then([&] {
          return Run(io_, [&](auto done) { http::async_read(stream_, buffer_, response, done); });
        })
        .map([&] { return Reply{response.result_int(), response.body()}; });
  }

 private:
  asio::io_context io_;
  asio::ssl::context tls_{asio::ssl::context::tls_client};
  asio::ssl::stream<beast::tcp_stream> stream_{io_, tls_};
  beast::flat_buffer buffer_;
};

}  // namespace

Result<std::shared_ptr<Connection>> Connection::Open(const Endpoint& endpoint) {
  const auto connection = std::make_shared<BeastConnection>();
  return connection->Connect(endpoint).map([&] { return std::shared_ptr<Connection>(connection); });
}

}  // namespace berth::issuer
