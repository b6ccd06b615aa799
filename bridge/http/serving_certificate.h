#pragma once

#include <openssl/types.h>

#include <chrono>
#include <memory>
#include <string>

#include "bridge/http/pem.h"
#include "bridge/model/result.h"

namespace berth::http {

// A server's TLS context, which follows its files as they are renewed. Not thread-safe.
class ServingCertificate {
 public:
  [[nodiscard]] static Result<ServingCertificate> Load(std::string certificate_file,
                                                       std::string key_file);
  [[nodiscard]] static Result<ServingCertificate> Of(const KeyPair& pair);
  // The newest pair that was usable. The two files are never replaced at the same instant.
  SSL_CTX* Current();

 private:
  Result<void> Reload();

  std::string certificate_file_;
  std::string key_file_;
  std::string loaded_text_;
  std::string logged_problem_;
  std::chrono::steady_clock::time_point next_check_;
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace berth::http
