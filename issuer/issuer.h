#pragma once

#include <map>
#include <mutex>

#include "bridge/http/server.h"
#include "bridge/slurm/slurm.h"
#include "issuer/accounts.h"
#include "issuer/gate.h"

namespace berth::issuer {

// What a client needs, besides a token, to reach the API server.
struct ApiAddress {
  std::string server;
  std::string authority_pem;
};

// Trades a Slurm credential for a Kubernetes token. Calls block, and any thread may make them.
class Issuer {
 public:
  Issuer(const Config& config, const Accounts& accounts, slurm::Slurm& slurm, ApiAddress api,
         std::string certificate)
      : config_(config),
        accounts_(accounts),
        slurm_(slurm),
        api_(std::move(api)),
        certificate_(std::move(certificate)) {}

  http::Response Answer(const http::Request& request);
  // Nobody is served before this has succeeded.
  [[nodiscard]] Result<void> ReadSite();
  [[nodiscard]] Result<void> RevokeForEndedJobs();

 private:
  struct Site {
    std::string auth_type;
    std::uint32_t slurm_user_id = 0;
    std::shared_ptr<Signer> signer;
  };
  struct Grant {
    std::string json;
    Time made;
  };

  Verdict<std::string> Greet(const Site& site) const;
  Verdict<std::string> Trade(const Site& site, const std::string& credential);
  Verdict<std::string> GrantTo(std::uint32_t uid, JobId job);
  Verdict<Holder> FindHolder(std::uint32_t uid, JobId job) const;

  const Config& config_;
  const Accounts& accounts_;
  slurm::Slurm& slurm_;
  const ApiAddress api_;
  const std::string certificate_;
  std::mutex mutex_;  // Of all below.
  Site site_;
  Gate gate_{certificate_};
  // Each run of kubectl asks again.
  std::map<std::pair<std::uint32_t, JobId>, Grant> recent_;
};

}  // namespace berth::issuer
