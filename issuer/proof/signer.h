#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "bridge/model/result.h"

namespace berth::issuer {

struct Signed {
  std::uint32_t uid = 0;
  std::string payload;
};

// This machine's daemon that holds Slurm's key. Calls block, and any thread may make them.
class Signer {
 public:
  virtual ~Signer() = default;
  // A credential that shows the calling thread's uid to any machine of the Slurm cluster.
  virtual Result<std::string> Sign(std::string_view payload) const = 0;
  virtual Result<Signed> Verify(const std::string& credential) const = 0;
};

// By Slurm's AuthType.
[[nodiscard]] Result<std::shared_ptr<Signer>> SignerFor(std::string_view auth_type);

std::shared_ptr<Signer> MakeMungeSigner();
std::shared_ptr<Signer> MakeSackSigner();

}  // namespace berth::issuer
