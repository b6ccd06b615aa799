#include "bridge/http/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

namespace berth::http {
namespace {

std::shared_ptr<BIO> Reader(std::string_view text) {
  return {BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())),
          BIO_free};
}

// Without it, OpenSSL asks for an encrypted key's password on the terminal.
int NoPassword(char*, int, int, void*) { return -1; }

// An error left on the thread's queue would be blamed on its next TLS operation.
std::string TakeOpenSslError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

}  // namespace

Result<Certificates> ParseCertificates(std::string_view pem) {
  const auto reader = Reader(pem);
  Certificates certificates;
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, NoPassword, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  const bool reached_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string reason = TakeOpenSslError();
  if (!reached_end) return Fail("a certificate is damaged (" + reason + ")");
  if (certificates.empty()) return Fail("no PEM certificate was found");
  return certificates;
}

Result<KeyPair> KeyPair::Parse(std::string_view chain_pem, std::string_view key_pem) {
  auto chain = ParseCertificates(chain_pem);
  if (!chain) return Fail(chain.error());
  KeyPair pair;
  pair.chain_ = std::move(*chain);
  pair.key_.reset(PEM_read_bio_PrivateKey(Reader(key_pem).get(), nullptr, NoPassword, nullptr),
                  EVP_PKEY_free);
  const bool matches =
      pair.key_ && X509_check_private_key(pair.chain_[0].get(), pair.key_.get()) == 1;
  ERR_clear_error();
  if (!pair.key_) return Fail("no unencrypted PEM private key was found");
  if (!matches) return Fail("the private key does not belong to the certificate");
  return pair;
}

Result<KeyPair> KeyPair::MakeSelfSigned() {
  KeyPair pair;
  pair.key_.reset(EVP_EC_gen("P-256"), EVP_PKEY_free);
  X509* made = pair.chain_.emplace_back(X509_new(), X509_free).get();
  const bool is_made = pair.key_ && made != nullptr &&
                       X509_gmtime_adj(X509_getm_notBefore(made), 0) != nullptr &&
                       ASN1_TIME_set_string(X509_getm_notAfter(made), "99991231235959Z") == 1 &&
                       X509_set_pubkey(made, pair.key_.get()) == 1 &&
                       X509_sign(made, pair.key_.get(), EVP_sha256()) > 0;
  if (!is_made) return Fail("OpenSSL cannot make a certificate: " + TakeOpenSslError());
  return pair;
}

Result<void> KeyPair::InstallIn(SSL_CTX* context) const {
  bool installed = SSL_CTX_use_certificate(context, chain_[0].get()) == 1 &&
                   SSL_CTX_use_PrivateKey(context, key_.get()) == 1;
  for (std::size_t i = 1; installed && i < chain_.size(); ++i) {
    installed = SSL_CTX_add1_chain_cert(context, chain_[i].get()) == 1;
  }
  if (!installed) return Fail("OpenSSL refuses the certificate: " + TakeOpenSslError());
  return {};
}

}  // namespace berth::http
