// What a pod needs its kubelet to declare. It follows nodedeclaredfeatures in
// k8s.io/component-helpers, as of Kubernetes 1.37.

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"

namespace berth::kube {
namespace {

using nlohmann::json;

// Whether `test` holds for an item of that list in any container.
bool AnyContainerHas(const json& spec, const char* list, auto test) {
  return std::ranges::any_of(std::array{"initContainers", "containers"}, [&](const char* kind) {
    return std::ranges::any_of(ItemsOf(Field(spec, kind)), [&](const json& container) {
      return std::ranges::any_of(ItemsOf(Field(container, list)), test);
    });
  });
}

}  // namespace

void DecodeNodeFeatures(const json& spec, Pod& pod) {
  const auto restarts_all = [](const json& rule) {
    return Field(rule, "action") == "RestartAllContainers";
  };
  const auto has_options = [](const json& mount) {
    return !Field(mount, "bindMountOptions").empty();
  };
  if (AnyContainerHas(spec, "restartPolicyRules", restarts_all))
    pod.node_features.emplace_back("RestartAllContainersOnContainerExits");
  if (AnyContainerHas(spec, "volumeMounts", has_options))
    pod.node_features.emplace_back("VolumeBindMountOptions");
  if (IsTrue(Field(spec, "hostNetwork")) && Field(spec, "hostUsers") == false)
    pod.node_features.emplace_back("UserNamespacesHostNetworkSupport");
}

}  // namespace berth::kube
