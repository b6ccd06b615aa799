#include "bridge/protocol/hold_proof.h"

#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>

#include "bridge/protocol/mark.h"

namespace berth {

std::string HoldKey::Sign(std::string_view purpose, const WorkloadKey& key,
                          std::string_view text) const {
  const std::string message = fmt::format("{} {} {}", purpose, key.value, text);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> signature{};
  HMAC(EVP_sha256(), bytes_.data(), static_cast<int>(bytes_.size()),
       reinterpret_cast<const unsigned char*>(message.data()), message.size(), signature.data(),
       nullptr);
  return fmt::format("{:02x}", fmt::join(signature, ""));
}

std::string HoldKey::NonceFor(const WorkloadKey& key, std::string_view occasion) const {
  return Sign("nonce", key, occasion).substr(0, 32);
}

std::string HoldKey::ReleaseSecret(const WorkloadKey& key, std::string_view nonce) const {
  return Sign("release", key, nonce);
}

std::string HoldKey::StartSecret(const WorkloadKey& key, std::string_view nonce) const {
  return Sign("start", key, nonce);
}

std::string DigestOfLine(std::string_view line) {
  return Digest(fmt::format("{}\n", line), 2 * SHA256_DIGEST_LENGTH);
}

std::string ProofOfStart(std::string_view start_secret, JobId job, std::string_view node) {
  return DigestOfLine(fmt::format("started {} {} {}", job.value, node, start_secret));
}

std::string ProofOfBinding(std::string_view start_secret, JobId job) {
  return DigestOfLine(fmt::format("bound {} {}", job.value, start_secret));
}

bool IsSameProof(std::string_view given, std::string_view expected) {
  return given.size() == expected.size() &&
         CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

}  // namespace berth
