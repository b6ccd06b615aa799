#include "scheduler/runtime/installation.h"

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/protocol/mark.h"

namespace berth::runtime {

Result<std::string> ReadInstallation(kube::Client& client, const Config& config) {
  // Kubernetes has no cluster id; by custom, the uid of this namespace stands for one.
  const kube::Response response = client.Send({.path = "/api/v1/namespaces/kube-system"});
  if (!response.Ok()) return Fail(response.Problem());
  return kube::ParseJson(response.body).map([&](const nlohmann::json& ns) {
    return InstallationId(config.instance, config.own_namespace,
                          kube::TextOf(kube::Field(ns, "metadata", "uid")));
  });
}

}  // namespace berth::runtime
