#pragma once

#include <string>

#include "bridge/policy/config.h"

namespace berth::issuer {

struct Options {
  std::string kubeconfig;
  std::string listen = ":8443";
  std::string health_listen;
  std::string role;
};

// Runs the issuer until SIGTERM or SIGINT.
[[nodiscard]] Result<void> Serve(const Config& config, const Options& options);

}  // namespace berth::issuer
