#pragma once

#include <openssl/types.h>

#include <memory>
#include <string_view>
#include <vector>

#include "bridge/model/result.h"

namespace berth::http {

using Certificates = std::vector<std::shared_ptr<X509>>;

// At least one. Other kinds of PEM block are passed over.
[[nodiscard]] Result<Certificates> ParseCertificates(std::string_view pem);

// A certificate chain, leaf first, and the leaf's private key.
class KeyPair {
 public:
  [[nodiscard]] static Result<KeyPair> Parse(std::string_view chain_pem, std::string_view key_pem);
  // For a server whose clients learn its certificate's digest by other means.
  [[nodiscard]] static Result<KeyPair> MakeSelfSigned();
  [[nodiscard]] Result<void> InstallIn(SSL_CTX* context) const;
  const X509& Leaf() const { return *chain_[0]; }

 private:
  Certificates chain_;
  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace berth::http
