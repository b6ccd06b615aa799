#include "bridge/http/serving_certificate.h"

#include <openssl/ssl.h>

#include "bridge/log/log.h"
#include "bridge/model/file.h"

namespace berth::http {
namespace {

Result<std::shared_ptr<SSL_CTX>> ContextWith(const KeyPair& pair) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) return Fail("OpenSSL cannot make a TLS context");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  return pair.InstallIn(context.get()).map([&] { return context; });
}

}  // namespace

Result<ServingCertificate> ServingCertificate::Of(const KeyPair& pair) {
  return ContextWith(pair).map([](const auto& context) {
    ServingCertificate serving;
    serving.context_ = context;
    serving.next_check_ = std::chrono::steady_clock::time_point::max();
    return serving;
  });
}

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

  const auto context = KeyPair::Parse(*chain, *key).and_then(ContextWith);
  if (!context) {
    return Fail("cannot use " + certificate_file_ + " with " + key_file_ + ": " + context.error());
  }
  if (context_) Log(LogLevel::kInfo, "loaded a new TLS certificate", {{"file", certificate_file_}});
  context_ = *context;
  loaded_text_ = *chain + *key;
  return {};
}

}  // namespace berth::http
