// The CPU and memory that a pod's containers are held to.

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"

namespace berth::kube {
namespace {

using nlohmann::json;

Portion LimitsOf(const json& owner) {
  return Portion::Among(ResourcesOf(Field(owner, "resources", "limits")));
}

Container ContainerOf(const json& container, ContainerRole role) {
  return {TextOf(Field(container, "name")), role, Portion::Among(DeclaredRequests(container)),
          LimitsOf(container)};
}

std::shared_ptr<const MemoryKill> LastMemoryKill(const json& status) {
  std::shared_ptr<const MemoryKill> last;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json& container : ItemsOf(Field(status, list))) {
      for (const char* state : {"lastState", "state"}) {
        const json& ended = Field(container, state, "terminated");
        if (TextOf(Field(ended, "reason")) != "OOMKilled") continue;
        const Time at = ParseTime(TextOf(Field(ended, "finishedAt"))).value_or(Time());
        if (last && last->at > at) continue;
        last = std::make_shared<const MemoryKill>(MemoryKill{TextOf(Field(container, "name")), at});
      }
    }
  }
  return last;
}

}  // namespace

void DecodeLimits(const json& spec, const json& status, Pod& pod) {
  using enum ContainerRole;
  for (const json& container : ItemsOf(Field(spec, "initContainers"))) {
    pod.containers.push_back(ContainerOf(container, IsSidecar(container) ? kSidecar : kInit));
  }
  for (const json& container : ItemsOf(Field(spec, "containers"))) {
    pod.containers.push_back(ContainerOf(container, kMain));
  }
  pod.pod_limits = LimitsOf(spec);
  pod.overhead = Portion::Among(ResourcesOf(Field(spec, "overhead")));
  pod.memory_kill = LastMemoryKill(status);
}

}  // namespace berth::kube
