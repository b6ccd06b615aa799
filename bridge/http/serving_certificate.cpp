#include "bridge/http/serving_certificate.h"

#include <openssl/ssl.h>

#include "bridge/http/pem.h"
#include "bridge/log/log.h"
#include "bridge/model/file.h"

namespace berth::http {

Result<ServingCertificate> ServingCertificate::Load(std::string certificate_file,
                                                    std::string key_file) {
  if (certificate_file.empty() || key_file.empty()) {
    return Fail("TLS needs both a certificate file and a key file");
  }
  ServingCertificate serving;
  serving.certificate_file_ = std::move(certificate_file);
  serving.key_file_ = std::move(key_file);
  if (auto loaded = serving.Reload(); !loaded) return Fail(loaded.error());
  return serving;
}

SSL_CTX* ServingCertificate::Current() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_check_) return context_.get();
  next_check_ = now + std::chrono::milliseconds(100);
  const auto loaded = Reload();
  const std::string problem = loaded ? "" : loaded.error();
  if (!problem.empty() && problem != logged_problem_) {
    Log(LogLevel::kWarning, "keeping the previous TLS certificate", {{"error", problem}});
  }
  logged_problem_ = problem;
  return context_.get();
}

Result<void> ServingCertificate::Reload() {
  const auto chain = ReadSmallFile(certificate_file_);
  if (!chain) return Fail(chain.error());
  const auto key = ReadSmallFile(key_file_);
  if (!key) return Fail(key.error());
  if (context_ && *chain + *key == loaded_text_) return {};

  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) return Fail("OpenSSL cannot make a TLS context");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  const auto pair = KeyPair::Parse(*chain, *key);
  const auto installed = pair ? pair->InstallIn(context.get()) : Fail(pair.error());
  if (!installed) {
    return Fail("cannot use " + certificate_file_ + " with " + key_file_ + ": " +
                installed.error());
  }
  if (context_) Log(LogLevel::kInfo, "loaded a new TLS certificate", {{"file", certificate_file_}});
  context_ = std::move(context);
  loaded_text_ = *chain + *key;
  return {};
}

}  // namespace berth::http
