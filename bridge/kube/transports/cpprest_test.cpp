// What cpprestsdk needs of the program that links it. The client's tests run with these.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include "bridge/http/testing/fixtures.h"
#include "bridge/kube/transport.h"

namespace berth::kube {
namespace {

// This program has Asio through the server, as the scheduler and the webhook do.
TEST(Cpprest, AProgramsAsioIsHiddenFromIt) {
  const auto owner = [](const void* address) {
    Dl_info found{};
    return dladdr(address, &found) != 0 ? found.dli_fbase : nullptr;
  };
  const void* const program = owner(&kMergePatch);
  const char* const asio = "_ZTVN5boost4asio6detail9schedulerE";  // Its scheduler's vtable.
  EXPECT_NE(owner(dlsym(RTLD_DEFAULT, asio)), program);
  EXPECT_EQ(owner(dlsym(RTLD_DEFAULT, "SSL_CTX_set_default_verify_paths")), program);
}

// The transport redefines this function of OpenSSL's, which other libraries may call too.
TEST(Cpprest, LeavesTheSystemsAuthoritiesToOtherUsersOfOpenSsl) {
  ASSERT_TRUE(Transport::Open("http://127.0.0.1", nullptr));
  const http::testing::ScratchFolder folder;
  const std::string authority = http::testing::MakeAuthority("system").certificate;
  setenv("SSL_CERT_FILE", folder.Write("system.crt", authority).c_str(), 1);
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  EXPECT_EQ(SSL_CTX_set_default_verify_paths(context.get()), 1);
  EXPECT_EQ(sk_X509_OBJECT_num(X509_STORE_get0_objects(SSL_CTX_get_cert_store(context.get()))), 1);
  unsetenv("SSL_CERT_FILE");
}

}  // namespace
}  // namespace berth::kube
