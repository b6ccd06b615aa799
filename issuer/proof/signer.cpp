#include "issuer/proof/signer.h"

namespace berth::issuer {

Result<std::shared_ptr<Signer>> SignerFor(std::string_view auth_type) {
  if (auth_type == "auth/munge") return MakeMungeSigner();
  if (auth_type == "auth/slurm") return MakeSackSigner();
  return Fail("Berth's credentials need Slurm's AuthType to be auth/munge or auth/slurm");
}

}  // namespace berth::issuer
