#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/installation.h"

namespace berth::cli {

// A pod's standing with Slurm, as far as Kubernetes shows it. What is unknown is empty.
struct PodView {
  std::string ns;
  std::string name;
  std::string job_id;
  std::string partition;
  std::string user;
  std::string account;
  // Gated, Waiting (it has no job), Queued, Starting, Running, Terminating, Succeeded, Failed or
  // Gone.
  std::string state;
  std::string reason;  // One word, from Slurm or the kubelet.
  std::string message;
  std::string expected_start;
  std::string node;
  bool waiting_helps = true;  // False if it waits for something that somebody has to change.
  bool lacks_time_limit = false;

  bool operator==(const PodView&) const = default;
};

// The installation that the pod names, or null.
const Installation* InstallationOf(const Pod& pod, const std::vector<Installation>& installations);
bool IsBerthPod(const Pod& pod, const std::vector<Installation>& installations);

// Those of the pod's owners, nearest first. Absent if one of them could not be read.
using OwnersAnnotations = std::optional<std::vector<StringMap>>;

PodView ViewOf(const nlohmann::json& object, const Installation* installation = nullptr,
               const OwnersAnnotations& owners = std::nullopt);
// For a caller that has already decoded the object.
PodView ViewOf(const Pod& pod, const nlohmann::json& object, const Installation* installation,
               const OwnersAnnotations& owners);

// A pod that is gone, from its events, oldest first. There must be one.
PodView ViewOfGone(const std::vector<nlohmann::json>& events);

nlohmann::json ToJson(const PodView& view);

}  // namespace berth::cli
