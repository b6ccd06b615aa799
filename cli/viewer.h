#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "bridge/kube/owners.h"
#include "cli/pod_view.h"
#include "cli/session.h"

namespace berth::cli {

// Makes views of pods, and reads each owner that they inherit settings from once.
class Viewer {
 public:
  explicit Viewer(const Session& session) : session_(session) {}

  // Empty for a pod that is not Berth's. `pod` is `object`, decoded.
  std::optional<PodView> View(const Pod& pod, const nlohmann::json& object);

 private:
  OwnersAnnotations ReadOwners(const Pod& pod);

  const Session& session_;
  kube::OwnerReader reader_{
      [this](const kube::Request& request) { return session_.client->Send(request); }};
  std::map<std::string, nlohmann::json> owners_;  // The metadata of each, by uid.
};

}  // namespace berth::cli
