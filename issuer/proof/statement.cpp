#include "issuer/proof/statement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/x509.h>

#include <array>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"

namespace berth::issuer {

std::string FormatStatement(const Statement& it) {
  return kube::DumpJson({{"purpose", it.purpose},
                         {"certificate", it.certificate},
                         {"time", FormatTime(it.time)},
                         {"nonce", it.nonce},
                         {"job", it.job.value}});
}

std::optional<Statement> ReadStatement(std::string_view payload, std::string_view purpose,
                                       std::string_view certificate) {
  constexpr std::size_t kLongestStatement = 512;
  if (payload.size() > kLongestStatement) return std::nullopt;
  const nlohmann::json fields = kube::ParseJson(payload).value_or(nullptr);
  const auto text = [&](const char* name) { return kube::TextOf(kube::Field(fields, name)); };
  const auto time = ParseTime(text("time"));
  const std::int64_t job = kube::NumberOf(kube::Field(fields, "job"), -1);
  if (text("purpose") != purpose || text("certificate") != certificate || certificate.empty() ||
      !time || !std::in_range<std::uint32_t>(job))
    return std::nullopt;
  return Statement{text("purpose"), text("certificate"), *time, text("nonce"),
                   JobId{static_cast<std::uint32_t>(job)}};
}

std::string DigestOfCertificate(const X509& certificate) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (X509_digest(&certificate, EVP_sha256(), digest.data(), nullptr) != 1) return "";
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace berth::issuer
