#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "bridge/http/pem.h"

namespace berth::kube {

struct TlsSettings {
  std::string authority_pem;  // Empty: the system's authorities.
  std::string certificate_pem;
  std::string key_pem;
  std::string server_name;  // A host name or an IP address.
  bool verify = true;
};

// Parsed once, so that a new connection costs only its handshake.
class TlsClient {
 public:
  [[nodiscard]] static Result<std::shared_ptr<TlsClient>> Make(const TlsSettings& settings);

  // Takes over the context's verification, server name and client certificate. This object must
  // outlive the context's handshakes.
  void Configure(SSL_CTX* context);
  // Why the latest handshake refused the server's certificate; empty if it did not.
  std::string Refusal() const;

 private:
  int Verify(X509_STORE_CTX* chain);

  std::shared_ptr<X509_STORE> authorities_;
  std::optional<http::KeyPair> identity_;
  std::string server_name_;
  bool name_is_address_ = false;
  bool verify_ = true;
  mutable std::mutex mutex_;
  std::string refusal_;
};

}  // namespace berth::kube
