#pragma once

#include <optional>
#include <string>

#include "bridge/kube/kubeconfig.h"
#include "bridge/model/time.h"

namespace berth::kube {

struct Credentials {
  std::string authority_pem;
  std::string certificate_pem;
  std::string key_pem;
  std::string token;
  std::optional<Time> refresh_at;  // Absent: good until the server refuses them.
};

// Reads the files afresh and runs the exec plugin, if there is one.
[[nodiscard]] Result<Credentials> LoadCredentials(const Access& access, Time now);

}  // namespace berth::kube
