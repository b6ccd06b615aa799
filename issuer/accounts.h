#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "bridge/kube/client.h"
#include "bridge/policy/config.h"
#include "bridge/protocol/holder.h"

namespace berth::issuer {

// All that the issuer does in Kubernetes. Every step is safe to repeat, by any replica.
class Accounts {
 public:
  // The shortest that Kubernetes allows.
  static constexpr Seconds kTokenLife{600};

  // `role` is the ClusterRole that a holder gets in the user's namespace.
  Accounts(kube::Client& client, const Config& config, std::string role)
      : client_(client), config_(config), role_(std::move(role)) {}

  // Makes or mends the user's namespace and the holder's account. The token works at once.
  [[nodiscard]] Result<std::string> IssueToken(const Holder& holder) const;
  [[nodiscard]] Result<std::vector<Holder>> ListJobs() const;
  [[nodiscard]] Result<void> Revoke(const Holder& holder) const;

 private:
  Result<void> ApplyNamespace(std::uint32_t uid) const;
  Result<void> ApplyEgressPolicy(std::uint32_t uid) const;
  Result<void> ApplyAccount(const Holder& holder) const;
  Result<void> AwaitRights(const Holder& holder) const;
  Result<void> Apply(const std::string& collection, const nlohmann::json& object) const;
  Result<nlohmann::json> Send(const kube::Request& request) const;
  std::string AccountsPath() const;
  std::string PathOfUser(std::string_view api, std::uint32_t uid, std::string_view resource) const;

  kube::Client& client_;
  const Config& config_;
  const std::string role_;
};

}  // namespace berth::issuer
