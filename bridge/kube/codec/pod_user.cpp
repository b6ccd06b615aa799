#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"

namespace berth::kube {

void DecodeRunsAs(const nlohmann::json& spec, Pod& pod) {
  const nlohmann::json& of_pod = Field(spec, "securityContext");
  if (Field(of_pod, "runAsUser").is_null()) return;
  // With no group named, the runtime takes root's.
  RunsAs ids{.user = NumberOf(Field(of_pod, "runAsUser")),
             .groups = {NumberOf(Field(of_pod, "runAsGroup"))},
             .is_firm = !Field(of_pod, "runAsGroup").is_null(),
             .has_image_groups = Field(of_pod, "supplementalGroupsPolicy") != "Strict"};
  for (const nlohmann::json& group : ItemsOf(Field(of_pod, "supplementalGroups")))
    ids.groups.push_back(NumberOf(group));
  if (of_pod.contains("fsGroup")) ids.groups.push_back(NumberOf(Field(of_pod, "fsGroup")));
  for (const char* kind : {"initContainers", "containers"}) {
    for (const nlohmann::json& container : ItemsOf(Field(spec, kind))) {
      const nlohmann::json& own = Field(container, "securityContext");
      ids.is_firm &= Field(own, "allowPrivilegeEscalation") == false;
      for (const char* id : {"runAsUser", "runAsGroup"})
        ids.is_firm &= Field(own, id).is_null() || Field(own, id) == Field(of_pod, id);
    }
  }
  pod.runs_as = std::make_shared<const RunsAs>(std::move(ids));
}

}  // namespace berth::kube
