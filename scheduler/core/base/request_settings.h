#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bridge/model/job.h"

namespace berth::core {

// A setting under its annotation's name. The value is empty where the setting is not used.
using NamedSetting = std::pair<std::string_view, std::string>;

// The settings that reach Slurm as the user wrote them. Marks hold a digest of these, so keep their
// names and their order.
inline std::vector<NamedSetting> TextSettingsOf(const JobRequest& request) {
  return {
      {"partition", request.partition},
      {"account", request.account},
      {"qos", request.qos},
      {"reservation", request.reservation},
      {"wckey", request.wckey},
      {"constraints", request.constraints},
      {"prefer", request.prefer},
      {"licenses", request.licenses},
      {"required-nodes", request.required_nodes},
      {"excluded-nodes", request.excluded_nodes},
      {"nice", request.nice == 0 ? "" : std::to_string(request.nice)},
      {"dependency", request.dependency},
      {"begin", request.begin},
  };
}

}  // namespace berth::core
