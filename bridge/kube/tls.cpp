#include "bridge/kube/tls.h"

#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace berth::kube {
namespace {

bool IsAddress(const std::string& name) {
  in6_addr parsed{};
  return inet_pton(AF_INET, name.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, name.c_str(), &parsed) == 1;
}

int ServerNameSlot() {
  static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return slot;
}

// A context has no server name setting, but it hears of each handshake before the first message.
void SendServerName(const SSL* connection, int where, int) {
  if ((where & SSL_CB_HANDSHAKE_START) == 0 || SSL_is_init_finished(connection) == 1) return;
  SSL_set_tlsext_host_name(const_cast<SSL*>(connection),
                           SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), ServerNameSlot()));
}

}  // namespace

Result<std::shared_ptr<TlsClient>> TlsClient::Make(const TlsSettings& settings) {
  // OpenSSL would take an empty name as leave to check none.
  if (settings.server_name.empty()) return Fail("the server's URL has no host");
  auto client = std::make_shared<TlsClient>();
  client->server_name_ = settings.server_name;
  client->name_is_address_ = IsAddress(settings.server_name);
  client->verify_ = settings.verify;
  client->authorities_.reset(X509_STORE_new(), X509_STORE_free);
  if (settings.authority_pem.empty()) {
    X509_STORE_set_default_paths(client->authorities_.get());
  } else {
    const auto authorities = http::ParseCertificates(settings.authority_pem);
    if (!authorities) return Fail("certificate-authority: " + authorities.error());
    for (const auto& authority : *authorities) {
      X509_STORE_add_cert(client->authorities_.get(), authority.get());
    }
  }
  if (!settings.certificate_pem.empty() || !settings.key_pem.empty()) {
    auto identity = http::KeyPair::Parse(settings.certificate_pem, settings.key_pem);
    const std::shared_ptr<SSL_CTX> trial(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    const auto usable = identity ? identity->InstallIn(trial.get()) : Fail(identity.error());
    if (!usable) return Fail("client-certificate and client-key: " + usable.error());
    client->identity_ = std::move(*identity);
  }
  return client;
}

void TlsClient::Configure(SSL_CTX* context) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set1_cert_store(context, authorities_.get());
  SSL_CTX_set_cert_verify_callback(
      context,
      [](X509_STORE_CTX* chain, void* self) {
        return static_cast<TlsClient*>(self)->Verify(chain);
      },
      this);
  if (identity_) (void)identity_->InstallIn(context);  // Make has tried it.
  if (name_is_address_) return;
  SSL_CTX_set_ex_data(context, ServerNameSlot(), server_name_.data());
  SSL_CTX_set_info_callback(context, SendServerName);
}

// As Go does it: only subject alternative names count, and any listed authority ends a chain.
int TlsClient::Verify(X509_STORE_CTX* chain) {
  if (!verify_) return 1;
  X509_STORE_CTX_set_verify_cb(chain, [](int passed, X509_STORE_CTX*) { return passed; });
  X509_VERIFY_PARAM* rules = X509_STORE_CTX_get0_param(chain);
  X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_hostflags(
      rules, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const int named = name_is_address_ ? X509_VERIFY_PARAM_set1_ip_asc(rules, server_name_.c_str())
                                     : X509_VERIFY_PARAM_set1_host(rules, server_name_.data(),
                                                                   server_name_.size());
  const bool trusted = named == 1 && X509_verify_cert(chain) == 1;
  const std::lock_guard lock(mutex_);
  refusal_ = trusted ? ""
                     : "its certificate is not trusted for " + server_name_ + " (" +
                           X509_verify_cert_error_string(X509_STORE_CTX_get_error(chain)) +
                           "); check certificate-authority and tls-server-name";
  return trusted ? 1 : 0;
}

std::string TlsClient::Refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

}  // namespace berth::kube
