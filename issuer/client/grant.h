#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bridge/model/ids.h"
#include "bridge/model/time.h"
#include "issuer/client/endpoints.h"
#include "issuer/proof/signer.h"

namespace berth::issuer {

struct Granted {
  std::string token;
  std::string renew_at;
  std::string ns;
  std::string server;
  std::string authority;  // PEM, in base64.
};

using SignerSource = std::function<Result<std::shared_ptr<Signer>>(std::string_view auth_type)>;

// Tries each issuer in turn, and for `patience` again, unless one has refused for good.
[[nodiscard]] Result<Granted> RequestGrant(const std::vector<Endpoint>& issuers, JobId job,
                                           Duration patience,
                                           const SignerSource& signer_for = SignerFor);

}  // namespace berth::issuer
