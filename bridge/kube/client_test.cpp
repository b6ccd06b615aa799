#include "bridge/kube/client.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <atomic>
#include <thread>

#include "bridge/http/server.h"
#include "bridge/http/testing/fixtures.h"
#include "bridge/kube/codec/base64.h"
#include "bridge/kube/credentials.h"

namespace berth::kube {
namespace {

using http::testing::Eventually;
using http::testing::Identity;
using http::testing::Issue;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::size_t kLargeBody = 24 << 20;

class ClientTest : public ::testing::Test {
 protected:
  void SetUp() override {
    folder_.Write("ca.crt", authority_.certificate);
    Serve(Issue(authority_, "server", "IP:127.0.0.1"));
  }

  void Serve(const Identity& identity) {
    server_.reset();
    server_ = http::Server::Start({.listen = "127.0.0.1:" + std::to_string(port_),
                                   .certificate_file = folder_.Write("crt", identity.certificate),
                                   .key_file = folder_.Write("key", identity.key),
                                   .max_body_bytes = 1 << 20,
                                   .request_timeout = Seconds(120)},
                                  std::bind_front(&ClientTest::Answer, this))
                  .value();
    port_ = server_->Port();
  }

  void Answer(const http::Request& request, const http::Reply& reply) {
    ++requests_;
    if (request.authorization == "Bearer expired") return reply({.status = 401});
    if (request.path == "/token") return reply({.body = request.authorization});
    if (request.path == "/silent") return;
    if (request.path == "/large") return reply({.body = std::string(kLargeBody, 'x')});
    if (request.path == "/moved") return reply({.status = 302, .headers = {{"Location", "/"}}});
    if (request.path == "/busy") {
      return reply(
          {.status = 429, .body = R"({"message":"slow down"})", .headers = {{"Retry-After", "7"}}});
    }
    reply({.body = request.method + " " + request.path + "?" + request.query + " " +
                   request.content_type + " " + request.body});
  }

  std::string Kubeconfig(const std::string& user = "", const std::string& cluster = "",
                         const std::string& host = "127.0.0.1") const {
    return "current-context: c\n"
           "contexts: [{name: c, context: {cluster: k, user: u, namespace: team}}]\n"
           "clusters: [{name: k, cluster: {server: 'https://" +
           host + ":" + std::to_string(port_) + "/', certificate-authority: ca.crt, " + cluster +
           "}}]\nusers: [{name: u, user: {" + user + "}}]\n";
  }

  Result<std::unique_ptr<Client>> TryOpen(const std::string& text) const {
    return Connect(folder_.Write("config", text));
  }

  std::unique_ptr<Client> Open(const std::string& text) const {
    auto client = TryOpen(text);
    if (!client) throw std::runtime_error(client.error());
    return std::move(*client);
  }

  std::string Plugin(const std::string& script) const {
    folder_.Write("plugin", "#!/bin/sh\ncd " + folder_.Path() + "\n" + script + "\n");
    return "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, "
           "args: ['a b'], env: [{name: WHO, value: me}], provideClusterInfo: true}";
  }

  const http::testing::ScratchFolder folder_;
  const Identity authority_ = http::testing::MakeAuthority("authority");
  int port_ = 0;
  std::atomic<int> requests_ = 0;
  std::unique_ptr<http::Server> server_;
};

TEST_F(ClientTest, CarriesRequestsAndAnswersUnchanged) {
  const auto client = Open(Kubeconfig());
  EXPECT_EQ(client->DefaultNamespace(), "team");
  const Response patched = client->Send({.method = "PATCH",
                                         .path = "/a/" + Escape("b/é") + "?c=" + Escape("d=e&f"),
                                         .body = "{}",
                                         .content_type = kMergePatch});
  EXPECT_EQ(patched.body, "PATCH /a/b%2F%C3%A9?c=d%3De%26f application/merge-patch+json {}");
  const Response busy = client->Send({.path = "/busy"});
  EXPECT_EQ(busy.status, 429);
  EXPECT_EQ(busy.retry_after, Seconds(7));
  EXPECT_EQ(busy.Problem(), "slow down");
  EXPECT_EQ(client->Send({.path = "/moved"}).Problem(), "HTTP status 302");
  EXPECT_THAT(client->Send({.path = "/a b\r\n"}).Problem(), HasSubstr("cannot form the request"));
}

TEST_F(ClientTest, TrustsOnlyItsAuthorityAndOnlyAlternativeNames) {
  const Identity foreign = http::testing::MakeAuthority("foreign");
  // Even an authority that the system trusts is foreign.
  setenv("SSL_CERT_FILE", folder_.Write("system.crt", foreign.certificate).c_str(), 1);
  struct Case {
    Identity server;
    std::string host, settings, refusal;
  };
  const std::vector<Case> cases = {
      {Issue(authority_, "x", "DNS:localhost"), "localhost", "", ""},
      {Issue(authority_, "x", "DNS:api.test"), "127.0.0.1", "tls-server-name: api.test", ""},
      {Issue(authority_, "x", "IP:127.0.0.1"), "localhost", "tls-server-name: 127.0.0.1", ""},
      {Issue(foreign, "x", ""), "127.0.0.1", "insecure-skip-tls-verify: true", ""},
      {Issue(foreign, "x", "IP:127.0.0.1"), "127.0.0.1", "", "unable to get local issuer"},
      {Issue(authority_, "localhost", "DNS:other.test"), "localhost", "", "hostname mismatch"},
      {Issue(authority_, "localhost", ""), "localhost", "", "hostname mismatch"},
      {Issue(authority_, "127.0.0.1", "IP:127.0.0.2"), "127.0.0.1", "", "IP address mismatch"},
      {Issue(authority_, "x", "IP:127.0.0.1"), "127.0.0.1", "tls-server-name: a.test", "mismatch"}};
  for (const Case& c : cases) {
    Serve(c.server);
    const Response response = Open(Kubeconfig("", c.settings, c.host))->Send({.path = "/"});
    EXPECT_EQ(response.status, c.refusal.empty() ? 200 : 0) << c.settings << response.body;
    EXPECT_THAT(response.body, HasSubstr(c.refusal));
  }
  EXPECT_EQ(requests_, 4);
  unsetenv("SSL_CERT_FILE");
}

TEST_F(ClientTest, IgnoresProxyVariables) {
  setenv("https_proxy", "http://127.0.0.1:1", 1);
  EXPECT_EQ(Open(Kubeconfig())->Send({.path = "/"}).status, 200);
  unsetenv("https_proxy");
}

TEST_F(ClientTest, ARequestKeepsNothingOfTheLastOnItsConnection) {
  const auto client = Open(Kubeconfig());
  EXPECT_EQ(client->Send({.path = "/busy"}).retry_after, Seconds(7));
  EXPECT_EQ(client->Send({"DELETE", "/", "{}"}).body, "DELETE /? application/json {}");
  const Response plain = client->Send({.path = "/"});
  EXPECT_EQ(plain.body, "GET /?  ");
  EXPECT_EQ(plain.retry_after, Seconds(0));
}

TEST_F(ClientTest, OutlivesARestartOfTheServer) {
  const auto client = Open(Kubeconfig());
  const Request write{.method = "POST", .path = "/", .body = "{}"};
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(client->Send(write).Problem().substr(0, 15), "HTTP status 200");
    Serve(Issue(authority_, "server", "IP:127.0.0.1"));
  }
  server_.reset();
  EXPECT_THAT(client->Send(write).Problem(), HasSubstr("no answer from https://127.0.0.1"));
}

TEST_F(ClientTest, ServesManyThreads) {
  const auto client = Open(Kubeconfig());
  std::vector<std::jthread> threads;
  for (int t = 0; t < 8; ++t) {
    threads.emplace_back([&client, t] {
      for (int i = 0; i < 50; ++i) {
        const std::string path = "/" + std::to_string(t * 100 + i);
        EXPECT_EQ(client->Send({.path = path}).body, "GET " + path + "?  ");
      }
    });
  }
}

TEST_F(ClientTest, StreamsInBoundedPiecesAndStopsWhenAsked) {
  const auto client = Open(Kubeconfig());
  std::size_t total = 0;
  const auto slow_reader = [&](std::string_view piece) {
    EXPECT_LT(piece.size(), 2U << 20);
    // Others are served while this stream is held up.
    if (total == 0) {
      for (int i = 0; i < 300; ++i) EXPECT_TRUE(client->Send({.path = "/"}).Ok());
    }
    total += piece.size();
    return true;
  };
  EXPECT_EQ(client->Stream("/large", slow_reader, {}).status, 200);
  EXPECT_EQ(total, kLargeBody);

  int pieces = 0;
  const auto once = [&](std::string_view) { return ++pieces < 1; };
  EXPECT_EQ(client->Stream("/large", once, {}).status, 200);
  EXPECT_EQ(client->Stream("/busy", once, {}).Problem(), "slow down");
  EXPECT_EQ(pieces, 1);

  requests_ = 0;
  const std::jthread waiting([&](const std::stop_token& stop) {
    EXPECT_THAT(client->Stream("/silent", once, stop).Problem(), HasSubstr("stopped"));
  });
  EXPECT_TRUE(Eventually([&] { return requests_ == 1; }));
}

TEST_F(ClientTest, GivesUpOnASilentServer) {
  const auto client = Open(Kubeconfig());
  const std::jthread watching([&] {
    const auto ignore = [](std::string_view) { return true; };
    EXPECT_THAT(client->Stream("/silent?timeoutSeconds=1", ignore, {}).Problem(),
                HasSubstr("silent for 11 s"));
  });
  EXPECT_THAT(client->Send({.path = "/silent"}).Problem(), HasSubstr("silent for 10 s"));
}

TEST_F(ClientTest, ReadsARotatedTokenWhenTheOldOneIsRefused) {
  folder_.Write("token", "expired\n");
  const auto client = Open(Kubeconfig("tokenFile: token"));
  folder_.Write("token", "fresh\n");
  EXPECT_EQ(client->Send({.path = "/token"}).body, "Bearer fresh");
  EXPECT_EQ(Open(Kubeconfig("token: expired"))->Send({.path = "/"}).status, 401);
}

TEST_F(ClientTest, AServiceAccountIsReadAgainEveryMinute) {
  folder_.Write("namespace", "berth");
  folder_.Write("token", "first");
  const Access access = ReadServiceAccount(folder_.Path(), "10.0.0.1", "443").value();
  EXPECT_EQ(access.server, "https://10.0.0.1:443");
  EXPECT_EQ(access.ns, "berth");
  EXPECT_EQ(LoadCredentials(access, Time())->refresh_at, Time(Seconds(60)));
  folder_.Write("token", "second");
  EXPECT_EQ(LoadCredentials(access, Time())->token, "second");
  EXPECT_EQ(ReadServiceAccount(folder_.Path(), "fd00::1", "443")->server,
            "https://kubernetes.default.svc:443");
}

TEST_F(ClientTest, RunsAnExecPluginOnceUntilItsTokenExpires) {
  const std::string script = R"sh(echo >> runs
case $KUBERNETES_EXEC_INFO in *'"server":"https://127.0.0.1'*) ;; *) exit 1 ;; esac
printf '{"status":{"token":"%s","expirationTimestamp":"%s"}}' "$WHO $1 $(wc -l < runs)" )sh";
  const auto lasting = Open(Kubeconfig(Plugin(script + "2999-01-01T00:00:00Z")));
  EXPECT_EQ(lasting->Send({.path = "/token"}).body, "Bearer me a b 1");
  EXPECT_EQ(lasting->Send({.path = "/token"}).body, "Bearer me a b 1");
  const auto brief = Open(Kubeconfig(Plugin(script + "2001-01-01T00:00:00Z")));
  EXPECT_TRUE(
      Eventually([&] { return brief->Send({.path = "/token"}).body == "Bearer me a b 3"; }));
}

TEST_F(ClientTest, SaysWhatIsWrongWithAKubeconfig) {
  folder_.Write("stranger.key", http::testing::MakeAuthority("stranger").key);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a: [", "is not YAML"},
      {"", "current-context is not set"},
      {"current-context: gone", "there is no context \"gone\""},
      {Kubeconfig("tokenFile: absent"), "absent: No such file"},
      {Kubeconfig(R"(token: "secret\r\nX: y")"), "line break"},
      {Kubeconfig("as: admin"), "as is not supported"},
      {Kubeconfig("auth-provider: {name: gcp}"), "auth-provider is not supported"},
      {Kubeconfig("client-key-data: secret!"), "client-key-data is not base64"},
      {Kubeconfig("client-certificate: crt"), "no unencrypted PEM private key"},
      {Kubeconfig("client-certificate: crt, client-key: stranger.key"), "does not belong"},
      {Kubeconfig("", "certificate-authority-data: YWJj"), "no PEM certificate"},
      {Kubeconfig("", "proxy-url: http://proxy.test"), "proxy-url is not supported"},
      {Kubeconfig("", "", "[::1]"), "give it a host name"},
      {Kubeconfig("", "", ""), "has no host"},
      {Kubeconfig("", "", "a b"), "not a usable URL"},
      {Kubeconfig("exec: {apiVersion: v1, command: ./absent, installHint: Get it}"), "Get it"}};
  for (const auto& [text, problem] : cases) {
    const auto client = TryOpen(text);
    ASSERT_FALSE(client) << text;
    EXPECT_THAT(client.error(), HasSubstr(problem));
    EXPECT_THAT(client.error(), Not(HasSubstr("secret")));
  }
  const std::vector<std::pair<std::string, std::string>> plugins = {
      {"exit 3", "exited with status 3"},
      {"echo words", "printed invalid JSON"},
      {"echo {}", "neither status.token"},
      {"exec yes", "more than 1 MiB"}};
  for (const auto& [script, problem] : plugins) {
    EXPECT_THAT(TryOpen(Kubeconfig(Plugin(script))).error(), HasSubstr(problem));
  }
}

TEST_F(ClientTest, TheFirstKubeconfigToDefineANameWins) {
  const std::string first = folder_.Write(
      "first",
      "users: [{name: u, user: {token: first}}]\n"
      "contexts: [{name: other, context: {cluster: k, user: u, namespace: elsewhere}}]");
  const std::string second = folder_.Write("second", Kubeconfig("token: second"));
  setenv("KUBECONFIG", (first + ":/absent:" + second).c_str(), 1);
  EXPECT_EQ(Connect("").value()->Send({.path = "/token"}).body, "Bearer first");
  EXPECT_EQ(Connect("", "other").value()->DefaultNamespace(), "elsewhere");
  EXPECT_EQ(Connect(second).value()->Send({.path = "/token"}).body, "Bearer second");
  unsetenv("KUBECONFIG");
}

TEST_F(ClientTest, ADamagedKubeconfigIsReadOrRefusedByName) {
  const std::string whole = Kubeconfig("client-key-data: YWJj, " + Plugin(""));
  EXPECT_TRUE(rc::check([&](const std::string& noise) {
    std::string text = whole;
    text.replace(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size())),
                 *rc::gen::inRange(0, 20), noise.substr(0, 4));
    const auto access = ReadKubeconfig({folder_.Write("config", text)}, "");
    const bool sound = access ? access->server.starts_with("http")
                              : access.error().find(folder_.Path()) != std::string::npos;
    RC_ASSERT(sound);
  }));
}

TEST(Base64, ReadsWhatItWritesAndNothingElse) {
  EXPECT_EQ(FromBase64("YQ\n=="), "a");
  for (const char* text : {"Y", "==", "Y=Q=", "YQ!!"}) EXPECT_FALSE(FromBase64(text)) << text;
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    RC_ASSERT(FromBase64(ToBase64(bytes)) == bytes);
    RC_ASSERT(FromBase64(bytes).value_or("").size() <= bytes.size());
  }));
}

TEST(Escape, LosesNothingAndLeavesNoSeparator) {
  EXPECT_TRUE(rc::check([](const std::string& text) {
    const std::string escaped = Escape(text);
    RC_ASSERT(escaped.find_first_of("/?&=#+ \r\n") == std::string::npos);
    std::string decoded;
    for (std::size_t i = 0; i < escaped.size(); i += escaped[i] == '%' ? 3 : 1) {
      decoded += escaped[i] == '%' ? std::stoi(escaped.substr(i + 1, 2), nullptr, 16) : escaped[i];
    }
    RC_ASSERT(decoded == text);
  }));
}

}  // namespace
}  // namespace berth::kube
