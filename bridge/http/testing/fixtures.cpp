#include "bridge/http/testing/fixtures.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

namespace berth::http::testing {
namespace {

std::shared_ptr<BIO> Reader(const std::string& text) {
  return {BIO_new_mem_buf(text.c_str(), -1), BIO_free};
}

std::string Written(const std::function<void(BIO*)>& write) {
  const std::shared_ptr<BIO> out(BIO_new(BIO_s_mem()), BIO_free);
  write(out.get());
  char* data = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(out.get(), &data));
  return {data, size};
}

Identity Make(const Identity* authority, const std::string& name, int extension_kind,
              const std::string& extension_text) {
  const std::shared_ptr<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::shared_ptr<X509> certificate(X509_new(), X509_free);
  X509* made = certificate.get();
  X509_set_version(made, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(made), -3600);
  X509_gmtime_adj(X509_getm_notAfter(made), 3600);
  X509_set_pubkey(made, key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  if (!extension_text.empty()) {
    X509_EXTENSION* extension =
        X509V3_EXT_conf_nid(nullptr, nullptr, extension_kind, extension_text.c_str());
    X509_add_ext(made, extension, -1);
    X509_EXTENSION_free(extension);
  }
  auto issuer = certificate;
  auto issuer_key = key;
  if (authority != nullptr) {
    issuer.reset(PEM_read_bio_X509(Reader(authority->certificate).get(), nullptr, nullptr, nullptr),
                 X509_free);
    issuer_key.reset(
        PEM_read_bio_PrivateKey(Reader(authority->key).get(), nullptr, nullptr, nullptr),
        EVP_PKEY_free);
  }
  X509_set_issuer_name(made, X509_get_subject_name(issuer.get()));
  X509_sign(made, issuer_key.get(), EVP_sha256());
  return {.certificate = Written([&](BIO* out) { PEM_write_bio_X509(out, made); }),
          .key = Written([&](BIO* out) {
            PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

ScratchFolder::ScratchFolder() : path_(std::filesystem::temp_directory_path() / "berth-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(path_); }

std::string ScratchFolder::Write(const std::string& name, const std::string& text) const {
  std::string path = path_ + "/" + name;
  std::ofstream(path + ".new") << text;
  std::filesystem::permissions(path + ".new", std::filesystem::perms::owner_all);
  std::filesystem::rename(path + ".new", path);
  return path;
}

Identity MakeAuthority(const std::string& name) {
  return Make(nullptr, name, NID_basic_constraints, "critical,CA:TRUE");
}

Identity Issue(const Identity& authority, const std::string& common_name,
               const std::string& alternative_names) {
  return Make(&authority, common_name, NID_subject_alt_name, alternative_names);
}

}  // namespace berth::http::testing
