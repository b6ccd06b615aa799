#include "bridge/http/server.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <random>

#include "bridge/http/testing/fixtures.h"

namespace berth::http {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Peer {
 public:
  explicit Peer(int port) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const timeval patience{.tv_sec = 30};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  }
  Peer(const Peer&) = delete;
  ~Peer() { close(socket_); }

  Peer& Send(const std::string& text) {
    send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
    return *this;
  }

  Peer& Finish() {
    shutdown(socket_, SHUT_WR);
    return *this;
  }

  // Up to `ending`, or without one, until the server closes.
  std::string Receive(const std::string& ending = "") const {
    std::string text;
    std::array<char, 4096> buffer{};
    while (ending.empty() || !text.ends_with(ending)) {
      const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
      EXPECT_FALSE(count < 0 && errno == EAGAIN) << "the server stayed silent after: " << text;
      if (count <= 0) break;
      text.append(buffer.data(), count);
    }
    return text;
  }

  std::string ServedName() const {
    const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    const std::shared_ptr<SSL> tls(SSL_new(context.get()), SSL_free);
    SSL_set_fd(tls.get(), socket_);
    if (SSL_connect(tls.get()) != 1) return "no handshake";
    std::array<char, 64> name{};
    return X509_NAME_oneline(X509_get_subject_name(SSL_get0_peer_certificate(tls.get())),
                             name.data(), name.size());
  }

 private:
  int socket_;
};

class ServerTest : public ::testing::Test {
 protected:
  int Start() {
    auto server = Server::Start(options_, [this](const Request& request, Reply reply) {
      if (request.path == "/throw") throw std::runtime_error("broken");
      if (request.path != "/later") {
        return reply({.body = request.method + "|" + request.path + "|" + request.query + "|" +
                              request.body + "."});
      }
      const std::lock_guard lock(mutex_);
      kept_ = std::move(reply);
    });
    EXPECT_TRUE(server) << server.error();
    server_ = std::move(server.value());
    return server_->Port();
  }

  Reply AwaitKept() {
    Reply reply;
    EXPECT_TRUE(testing::Eventually([&] {
      const std::lock_guard lock(mutex_);
      reply = std::exchange(kept_, nullptr);
      return reply != nullptr;
    }));
    return reply;
  }

  ServerOptions options_{.listen = "127.0.0.1:0",
                         .max_header_bytes = 256,
                         .max_body_bytes = 16,
                         .request_timeout = Seconds(60),
                         .threads = 2};
  std::mutex mutex_;
  Reply kept_;
  std::unique_ptr<Server> server_;
};

const std::string kGet = "GET /a HTTP/1.1\r\n\r\n";
const std::string kChunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";

TEST_F(ServerTest, AnswersSplitPipelinedAndChunkedRequestsOnOneConnection) {
  Peer peer(Start());
  for (const char c : std::string("POST /a?b=c HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi")) {
    peer.Send({c});
  }
  EXPECT_THAT(peer.Receive("hi."), EndsWith("\r\n\r\nPOST|/a|b=c|hi."));
  peer.Send(kGet + kChunked + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n");
  EXPECT_THAT(peer.Receive("abc."), HasSubstr("GET|/a||.HTTP/1.1 200 OK"));
  peer.Send("PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n");
  EXPECT_EQ(peer.Receive("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_THAT(peer.Send("x").Receive("x."), EndsWith("PUT|/||x."));
  EXPECT_THAT(peer.Send("HEAD / HTTP/1.0\r\n\r\n").Receive(), EndsWith("close\r\n\r\n"));
}

TEST_F(ServerTest, RefusesWithoutWaitingForTheRest) {
  std::string many_fields = "GET / HTTP/1.1\r\n";
  for (int i = 0; i < 100; ++i) many_fields += "a: b\r\n";
  const std::vector<std::array<std::string, 3>> cases = {
      {"POST / HTTP/1.1\r\nContent-Length: 17\r\n\r\n", "413", "exceeds 16 bytes"},
      {kChunked + "ff\r\n", "413", "exceeds 16 bytes"},
      {kChunked + "1;" + std::string(1000, 'x'), "431", "exceeds 256 bytes"},
      {"GET /" + std::string(100'000, 'x'), "431", "exceeds 256 bytes"},
      {many_fields, "431", "exceeds 256 bytes"},
      {"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "400", "Content-Length"},
      {"\x16\x03\x01 hello\r\n\r\n", "400", "not an HTTP request"},
      {"GET /throw HTTP/1.1\r\n\r\n", "500", "internal error"}};
  const int port = Start();
  for (const auto& [request, status, reason] : cases) {
    const std::string answer = Peer(port).Send(request).Receive();
    EXPECT_THAT(answer, StartsWith("HTTP/1.1 " + status)) << request.substr(0, 60);
    EXPECT_THAT(answer, HasSubstr(reason));
  }
}

TEST_F(ServerTest, GivesUpOnSlowClientsAndSlowHandlers) {
  options_.request_timeout = Duration(1000);
  options_.idle_timeout = Duration(50);
  const int port = Start();
  Peer silent(port);
  Peer slow(port);
  slow.Send("GET / HT");
  EXPECT_THAT(Peer(port).Send("GET /later HTTP/1.1\r\n\r\n").Receive(), StartsWith("HTTP/1.1 503"));
  AwaitKept()({.body = "too late"});
  EXPECT_THAT(slow.Receive(), StartsWith("HTTP/1.1 408"));
  EXPECT_EQ(silent.Receive(), "");
  EXPECT_THAT(Peer(port).Send(kGet).Receive(), EndsWith("GET|/a||."));
}

TEST_F(ServerTest, TheLongestSilentConnectionMakesWay) {
  options_.max_connections = 2;
  options_.threads = 1;
  const int port = Start();
  Peer first(port);
  Peer second(port);
  second.Send(kGet).Receive("||.");
  first.Send(kGet).Receive("||.");
  Peer third(port);
  EXPECT_THAT(third.Send(kGet).Receive("||."), HasSubstr("200 OK"));
  EXPECT_EQ(second.Receive(), "");
  EXPECT_THAT(first.Send(kGet).Receive("||."), HasSubstr("200 OK"));
}

TEST_F(ServerTest, AReplyMayComeFromAnotherThreadOrAfterTheServerHasGone) {
  Peer peer(Start());
  peer.Send("GET /later HTTP/1.1\r\n\r\n");
  AwaitKept()({.status = 429, .body = "wait", .headers = {{"Retry-After", "3"}}});
  EXPECT_THAT(peer.Receive("wait"), HasSubstr("Retry-After: 3\r\n"));
  peer.Send("GET /later HTTP/1.1\r\n\r\n");
  const Reply reply = AwaitKept();
  server_.reset();
  reply({});
  EXPECT_EQ(peer.Receive(), "");
}

TEST_F(ServerTest, StillServesAfterDamagedRequests) {
  const int port = Start();
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    std::string request = kChunked + "2\r\nab\r\n0\r\nA: b\r\n\r\n" + kGet;
    for (int j = 0; j < 3; ++j) request[random() % request.size()] = static_cast<char>(random());
    const std::string answer = Peer(port).Send(request).Finish().Receive();
    EXPECT_TRUE(answer.empty() || answer.starts_with("HTTP/1.1 ")) << answer;
  }
  EXPECT_THAT(Peer(port).Send(kGet).Receive("||."), HasSubstr("200 OK"));
}

TEST_F(ServerTest, FollowsRenewedCertificatesAndKeepsTheLastGoodPair) {
  const testing::ScratchFolder folder;
  const auto old_pair = testing::MakeAuthority("old");
  const auto new_pair = testing::MakeAuthority("new");
  options_.certificate_file = folder.Write("crt", old_pair.certificate);
  options_.key_file = folder.Write("key", old_pair.key);
  const int port = Start();
  folder.Write("crt", new_pair.certificate);
  EXPECT_EQ(Peer(port).ServedName(), "/CN=old");
  EXPECT_THAT(Server::Start(options_, nullptr).error(), HasSubstr("does not belong"));
  folder.Write("key", new_pair.key);
  EXPECT_TRUE(testing::Eventually([&] { return Peer(port).ServedName() == "/CN=new"; }));
}

TEST_F(ServerTest, SaysWhyItCannotStart) {
  for (const char* listen : {"", "8080", ":", ":65536", ":-1", "127.0.0.1:80x"}) {
    EXPECT_THAT(Server::Start({.listen = listen}, nullptr).error(), HasSubstr("write HOST:PORT"));
  }
  const std::string taken = "127.0.0.1:" + std::to_string(Start());
  EXPECT_THAT(Server::Start({.listen = taken}, nullptr).error(), HasSubstr("already in use"));
  options_.certificate_file = "/absent.crt";
  EXPECT_THAT(Server::Start(options_, nullptr).error(), HasSubstr("both a certificate"));
  options_.key_file = "/absent.key";
  EXPECT_THAT(Server::Start(options_, nullptr).error(), HasSubstr("cannot read /absent.crt"));
}

TEST(LargeBodies, TogetherTheyStayWithinTheirLimitUntilTheyAreAnswered) {
  std::mutex mutex;
  std::vector<Reply> unanswered;
  const auto server = Server::Start({.listen = "127.0.0.1:0",
                                     .max_body_bytes = 1 << 20,
                                     .max_bytes_held = 1 << 20,
                                     .request_timeout = Seconds(60)},
                                    [&](const Request& request, const Reply& reply) {
                                      const std::lock_guard lock(mutex);
                                      request.path == "/keep" ? unanswered.push_back(reply)
                                                              : reply({200, "done\n"});
                                    })
                          .value();
  const auto post = [](const std::string& path, std::size_t size) {
    return "POST " + path + " HTTP/1.0\r\nContent-Length: " + std::to_string(size) + "\r\n\r\n" +
           std::string(size, 'x');
  };
  Peer first(server->Port());
  first.Send(post("/keep", 600'000));
  ASSERT_TRUE(testing::Eventually([&] {
    const std::lock_guard lock(mutex);
    return !unanswered.empty();
  }));
  EXPECT_THAT(Peer(server->Port()).Send(post("/", 600'000)).Receive("\n"), HasSubstr(" 503 "));
  EXPECT_THAT(Peer(server->Port()).Send(post("/", 100'000)).Receive(), EndsWith("done\n"));
  {
    const std::lock_guard lock(mutex);
    unanswered.clear();
  }
  EXPECT_THAT(Peer(server->Port()).Send(post("/", 600'000)).Receive(), EndsWith("done\n"));
}

}  // namespace
}  // namespace berth::http
