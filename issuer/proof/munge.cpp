#include <munge.h>

#include <cstdlib>

#include "issuer/proof/signer.h"

namespace berth::issuer {
namespace {

using Malloced = std::unique_ptr<void, void (*)(void*)>;

class MungeSigner final : public Signer {
 public:
  Result<std::string> Sign(std::string_view payload) const override {
    char* credential = nullptr;
    const munge_err_t error =
        munge_encode(&credential, nullptr, payload.data(), static_cast<int>(payload.size()));
    const Malloced owned(credential, std::free);
    if (error != EMUNGE_SUCCESS) return Fail(Describe(error));
    return credential;
  }

  Result<Signed> Verify(const std::string& credential) const override {
    void* payload = nullptr;
    int size = 0;
    uid_t uid = 0;
    const munge_err_t error =
        munge_decode(credential.c_str(), nullptr, &payload, &size, &uid, nullptr);
    const Malloced owned(payload, std::free);
    if (error != EMUNGE_SUCCESS) return Fail(Describe(error));
    return Signed{uid, size > 0 ? std::string(static_cast<const char*>(payload), size) : ""};
  }

 private:
  static std::string Describe(munge_err_t error) {
    return std::string("munged: ") + munge_strerror(error);
  }
};

}  // namespace

std::shared_ptr<Signer> MakeMungeSigner() { return std::make_shared<MungeSigner>(); }

}  // namespace berth::issuer
