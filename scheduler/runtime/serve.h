#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bridge/policy/config.h"

namespace berth::runtime {

struct Flags {
  std::vector<std::string> config_files;
  std::string kubeconfig;
  std::vector<std::string> scheduler_names;
  std::optional<Seconds> kill_wait;
  std::string listen = ":8080";
  std::string hold_listen = ":8081";
};

// The configuration as the scheduler uses it: with flags applied, and its namespace filled in.
Config Effective(Config config, const Flags& flags, const std::string& default_namespace);

// Runs the scheduler until SIGTERM or SIGINT.
[[nodiscard]] Result<void> Serve(const Flags& flags, const std::string& version);

}  // namespace berth::runtime
