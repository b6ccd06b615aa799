#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "cli/installation.h"

// The objects that `kubectl berth run` creates.
namespace berth::cli {

struct SandboxFlags {
  std::string profile;
  std::vector<std::string> annotations;  // KEY=VALUE
  std::vector<std::string> environment;  // NAME=VALUE
  std::string image = "busybox:stable";
  std::string cpu;
  std::string memory;
  unsigned gpus = 0;
  std::string egress;
  std::string timeout;
  bool keep = false;
  bool quiet = false;
  bool json = false;
  std::vector<std::string> command;
};

// `profile` is blank when there is none.
[[nodiscard]] Result<nlohmann::json> SandboxPod(const std::string& name, const SandboxFlags& flags,
                                                const Installation& installation,
                                                const Profile& profile);
// Null when the mode restricts nothing. An empty mode is the profile's default.
[[nodiscard]] Result<nlohmann::json> SandboxNetworkPolicy(const std::string& name,
                                                          const Profile& profile, std::string mode);

// Different users never share one.
std::string UserNamespace(const Profile& profile, const std::string& user);

}  // namespace berth::cli
