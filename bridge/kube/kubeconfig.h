#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bridge/kube/client.h"
#include "bridge/model/result.h"
#include "bridge/model/selector.h"

namespace berth::kube {

// Given in place, or as a file that may change.
struct Material {
  std::string text;
  std::string file;

  [[nodiscard]] Result<std::string> Read() const;
};

struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> arguments;
  StringMap environment;
  std::string install_hint;
  bool may_prompt = true;
  bool wants_cluster = false;
};

// Where the API server is, and how to prove who we are.
struct Access {
  std::string server;  // With no slash at its end.
  std::string tls_server_name;
  bool verify = true;
  Material authority;
  Material certificate;
  Material key;
  Material token;
  std::optional<ExecPlugin> exec;
  std::string ns = "default";
};

// As in kubectl, the first file that defines a name wins.
[[nodiscard]] Result<Access> ReadKubeconfig(const std::vector<std::string>& paths,
                                            const std::string& context);
[[nodiscard]] Result<Access> ReadServiceAccount(const std::string& folder, const std::string& host,
                                                const std::string& port);
// Searches in the order that Connect describes.
[[nodiscard]] Result<Access> FindAccess(const std::string& kubeconfig, const std::string& context,
                                        Caller caller);

}  // namespace berth::kube
