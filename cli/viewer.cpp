#include "cli/viewer.h"

#include "bridge/kube/codec.h"
#include "bridge/model/annotations.h"
#include "bridge/protocol/mark.h"

namespace berth::cli {

std::optional<PodView> Viewer::View(const Pod& pod, const nlohmann::json& object) {
  if (!IsBerthPod(pod, session_.installations)) return std::nullopt;
  const auto mark = ReadPodMark(pod);
  return ViewOf(pod, object, InstallationOf(pod, session_.installations),
                mark && mark->granted ? std::nullopt : ReadOwners(pod));
}

OwnersAnnotations Viewer::ReadOwners(const Pod& pod) {
  if (pod.labels.contains(names::kPodGroup) || pod.labels.contains(names::kLwsName))
    return std::nullopt;
  std::vector<StringMap> all;
  for (auto owner = pod.controller;
       owner && owner->HandsDownSettings() && all.size() < kMostOwners;) {
    auto [entry, is_new] = owners_.try_emplace(owner->uid);
    if (is_new) {
      const kube::Response response = reader_.Read(pod.ns, *owner);
      const auto object = kube::ParseJson(response.Ok() ? response.body : "{}");
      if (object) entry->second = kube::Field(*object, "metadata");
    }
    if (entry->second.is_null()) return std::nullopt;
    all.push_back(kube::StringMapOf(kube::Field(entry->second, "annotations")));
    owner = kube::ControllerOf(entry->second);
  }
  return all;
}

}  // namespace berth::cli
