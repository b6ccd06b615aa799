#pragma once

#include <openssl/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "bridge/model/ids.h"
#include "bridge/model/time.h"

// What the issuer and `berth` sign for each other, on one TLS connection. The issuer greets first,
// and so proves its certificate. The client answers with a request that is good for no other.
namespace berth::issuer {

inline constexpr std::string_view kGreetingPath = "/v1/greeting";
inline constexpr std::string_view kTokenPath = "/v1/token";

inline constexpr std::string_view kGreeting = "berth-greeting/1";
inline constexpr std::string_view kTokenRequest = "berth-token-request/1";

// Anybody is given a greeting, so it is not signed as root but as a uid that no person has.
inline constexpr std::uint32_t kIssuerUid = 2'147'483'646;

struct Statement {
  std::string purpose;
  std::string certificate;  // The digest of the issuer's.
  Time time;                // By the issuer's clock.
  std::string nonce;
  JobId job;
  bool operator==(const Statement&) const = default;
};

std::string FormatStatement(const Statement& statement);
// Empty unless it has that purpose, and is for that certificate.
std::optional<Statement> ReadStatement(std::string_view payload, std::string_view purpose,
                                       std::string_view certificate);

std::string DigestOfCertificate(const X509& certificate);

}  // namespace berth::issuer
