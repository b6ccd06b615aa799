#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "bridge/kube/client.h"
#include "cli/installation.h"
#include "cli/output.h"

namespace berth::cli {

struct ConnectionFlags {
  std::string kubeconfig;
  std::string context;
  std::string ns;
  std::string berth_namespace;
};

// What every command starts from.
struct Session {
  std::unique_ptr<kube::Client> client;
  std::string ns;
  bool ns_is_explicit = false;
  std::vector<Installation> installations;  // Those that the user may read; perhaps none.

  [[nodiscard]] static Result<Session> Open(const ConnectionFlags& flags);
  [[nodiscard]] Result<nlohmann::json> Get(const std::string& path) const;
  // Passes on each item of a collection, page by page.
  [[nodiscard]] Result<void> List(const std::string& path,
                                  const std::function<void(const nlohmann::json&)>& take) const;
  // Pods' events, oldest first; none if they cannot be read.
  std::vector<nlohmann::json> Events(const std::string& ns, const std::string& fields,
                                     const std::string& labels = "") const;
};

// /api/v1/namespaces/NS/RESOURCE, with /NAME if there is one. With no namespace, that of them all.
std::string CorePath(const std::string& ns, std::string_view resource,
                     const std::string& name = "");

}  // namespace berth::cli
