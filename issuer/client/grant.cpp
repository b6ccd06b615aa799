#include "issuer/client/grant.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "bridge/kube/codec.h"
#include "issuer/client/connection.h"
#include "issuer/proof/statement.h"

namespace berth::issuer {
namespace {

StringMap FieldsIn(const Reply& reply) {
  return kube::StringMapOf(kube::ParseJson(reply.body).value_or(nullptr));
}

// Nothing is signed for a server until Slurm's key has vouched for its certificate.
Result<Reply> AskOne(const Endpoint& issuer, JobId job, const SignerSource& signer_for) {
  const auto connection = Connection::Open(issuer);
  if (!connection)
    return Fail(connection.error() + ". Is the chart's value credentials.enabled true?");
  const auto greeting = (*connection)->Send(kGreetingPath, "");
  if (!greeting) return Fail(greeting.error());
  if (greeting->status != 200)
    return Fail("it answers " + kube::DumpJson(greeting->body.substr(0, 200)));
  StringMap greeted = FieldsIn(*greeting);
  const auto signer = signer_for(greeted["authType"]);
  if (!signer) return Fail(signer.error());
  const auto proof = (*signer)->Verify(greeted["credential"]);
  if (!proof) return Fail("its certificate cannot be checked: " + proof.error());
  auto statement = ReadStatement(proof->payload, kGreeting, (*connection)->PeersCertificate());
  if (!statement || proof->uid != kIssuerUid)
    return Fail("its certificate is not that of Berth's issuer");

  std::random_device random;
  statement->purpose = kTokenRequest;
  statement->nonce = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
  statement->job = job;
  return (*signer)->Sign(FormatStatement(*statement)).and_then([&](const std::string& credential) {
    return (*connection)->Send(kTokenPath, credential);
  });
}

}  // namespace

Result<Granted> RequestGrant(const std::vector<Endpoint>& issuers, JobId job, Duration patience,
                             const SignerSource& signer_for) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::random_device random;
  for (Duration pause(100);; pause = std::min<Duration>(2 * pause, Seconds(4))) {
    std::string problems = "got no token from Berth";
    for (const Endpoint& issuer : issuers) {
      const auto reply = AskOne(issuer, job, signer_for);
      if (reply && reply->status == 403) return Fail(reply->body);
      if (reply && reply->status == 200) {
        StringMap it = FieldsIn(*reply);
        return Granted{it["token"], it["renewAt"], it["namespace"], it["server"], it["authority"]};
      }
      problems += fmt::format("\n  {}, port {}: {}", issuer.host, issuer.port,
                              reply ? reply->body : reply.error());
    }
    if (std::chrono::steady_clock::now() + pause > deadline) return Fail(problems);
    // The tasks of an array start together, and should not come back together.
    std::this_thread::sleep_for(pause / 2 + Duration(random() % pause.count()));
  }
}

}  // namespace berth::issuer
