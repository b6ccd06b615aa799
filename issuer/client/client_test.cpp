#include <gmock/gmock.h>

#include <atomic>
#include <nlohmann/json.hpp>
#include <random>

#include "bridge/http/pem.h"
#include "bridge/http/server.h"
#include "bridge/http/testing/fixtures.h"
#include "issuer/client/kubeconfig.h"
#include "issuer/proof/statement.h"

namespace berth::issuer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A credential is the uid, a space and the payload.
class PlainSigner : public Signer {
 public:
  Result<std::string> Sign(std::string_view payload) const override {
    return "2001 " + std::string(payload);
  }
  Result<Signed> Verify(const std::string& credential) const override {
    return Signed{static_cast<std::uint32_t>(std::stoul(credential)),
                  credential.substr(credential.find(' ') + 1)};
  }
};

class Grants : public testing::Test {
 protected:
  std::string Request(Duration patience = {}) const {
    const auto granted =
        RequestGrant({{"127.0.0.1", std::to_string(server_->Port())}}, JobId{7}, patience,
                     [](std::string_view) { return std::make_shared<PlainSigner>(); });
    return granted ? granted->token : granted.error();
  }

  http::Response Answer(const http::Request& request) {
    if (request.path == kTokenPath) return answers_.at(credentials_received_++);
    const std::string said = FormatStatement({std::string(kGreeting), vouched_for_});
    return {200, nlohmann::json{{"credential", std::to_string(greeter_) + " " + said}}.dump()};
  }

  const std::shared_ptr<const http::KeyPair> pair_ =
      std::make_shared<http::KeyPair>(http::KeyPair::MakeSelfSigned().value());
  std::string vouched_for_ = DigestOfCertificate(pair_->Leaf());
  std::uint32_t greeter_ = kIssuerUid;
  std::vector<http::Response> answers_{{200, R"({"token": "granted"})"}};
  std::atomic<int> credentials_received_ = 0;
  const std::unique_ptr<http::Server> server_ =
      http::Server::Start({.listen = "127.0.0.1:0", .key_pair = pair_, .max_body_bytes = 1000},
                          [this](const http::Request& request, const http::Reply& reply) {
                            reply(Answer(request));
                          })
          .value();
};

TEST_F(Grants, AServerThatPassesOnAnothersGreetingGetsNoCredential) {
  vouched_for_ = DigestOfCertificate(http::KeyPair::MakeSelfSigned()->Leaf());
  EXPECT_THAT(Request(), HasSubstr("not that of Berth's issuer"));
  EXPECT_EQ(credentials_received_, 0);
}

TEST_F(Grants, NorDoesOneThatAnOrdinaryUserRuns) {
  greeter_ = 2002;
  EXPECT_THAT(Request(), HasSubstr("not that of Berth's issuer"));
  EXPECT_EQ(credentials_received_, 0);
}

TEST_F(Grants, ABusyIssuerIsAskedAgainAndARefusalIsFinal) {
  answers_ = {{429, "later"}, {503, "later"}, answers_[0], {403, "not you"}};
  EXPECT_EQ(Request(Seconds(60)), "granted");
  EXPECT_EQ(Request(Seconds(60)), "not you");
}

TEST(Endpoints, AreTheGuardsWithTheNextPort) {
  const http::testing::ScratchFolder folder;
  folder.Write("berth-epilog", "#!/bin/bash\nhold_urls=\"a:1 http://b/\"\n");
  folder.Write(".berth-hold-endpoints", "http://[fd00::1]:8081,\tc:5\r\n");
  EXPECT_THAT(IssuersAt(ReadGuardsUrls(folder.Path())).value(),
              ElementsAre(Endpoint{"a", "2"}, Endpoint{"b", "81"}, Endpoint{"fd00::1", "8082"},
                          Endpoint{"c", "6"}));
  EXPECT_THAT(IssuersAt(ReadGuardsUrls("scheduler/node")).value(), testing::IsEmpty());
  EXPECT_THAT(IssuersAt("https://a").error(), HasSubstr("\"https://a\" is not of the form"));
}

TEST(Endpoints, AnyTextGivesUsablePortsOrAMessage) {
  const std::vector<std::string> words{"http://", "a", ":", "65535", "1",
                                       "[",       "]", " ", "/",     "\xff"};
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text;
    for (auto count = random() % 6; count > 0; --count) text += words[random() % words.size()];
    for (const Endpoint& issuer : IssuersAt(text).value_or(std::vector<Endpoint>()))
      EXPECT_LE(std::stoi(issuer.port), UINT16_MAX) << text;
  }
}

TEST(Kubeconfigs, HoldNoTokenAndAreTheirOwnersAlone) {
  const http::testing::ScratchFolder home;
  const std::string text = FormatKubeconfig({.token = "secret"}, {"/bin/berth", "token"});
  EXPECT_THAT(text, testing::Not(HasSubstr("secret")));
  const std::string path = SaveKubeconfig(text, home.Path() + "/.kube").value();
  EXPECT_EQ(SaveKubeconfig(text, home.Path() + "/.kube"), path);
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(path).permissions(), perms::owner_read | perms::owner_write);
  EXPECT_THAT(SaveKubeconfig(text, path).error(), HasSubstr("cannot write"));
}

}  // namespace
}  // namespace berth::issuer
