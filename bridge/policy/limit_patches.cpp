#include "bridge/policy/limit_patches.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/model/quantity.h"

namespace berth {
namespace {

nlohmann::json& EntryFor(const Container& container, nlohmann::json& spec) {
  nlohmann::json& list =
      spec[container.role == ContainerRole::kMain ? "containers" : "initContainers"];
  for (nlohmann::json& entry : list) {
    if (kube::TextOf(kube::Field(entry, "name")) == container.name) return entry;
  }
  return list.emplace_back(nlohmann::json{{"name", container.name}});
}

}  // namespace

void SetLimits(const std::vector<NewLimit>& changes, const Pod& pod, nlohmann::json& object) {
  for (const auto& [name, resource, amount, was] : changes) {
    const auto container = std::ranges::find(pod.containers, name, &Container::name);
    const bool of_pod = container == pod.containers.end();
    nlohmann::json& resources =
        (of_pod ? object["spec"] : EntryFor(*container, object["spec"]))["resources"];
    const std::string key(resource->name);
    resources["limits"][key] = FormatQuantity(resource->AsQuantity(amount));
    if (amount == 0) resources["limits"].erase(key);
    // The API server would take the limit for the request too.
    if (!of_pod && container->requests.*resource->amount == 0) resources["requests"][key] = "0";
  }
}

nlohmann::json PatchForLimits(const std::vector<NewLimit>& changes, const Pod& pod) {
  nlohmann::json patch;
  SetLimits(changes, pod, patch);
  return patch["spec"];
}

}  // namespace berth
