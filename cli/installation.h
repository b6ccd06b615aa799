#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/result.h"
#include "bridge/policy/profile.h"

namespace berth::cli {

// What a scheduler publishes in its status ConfigMap.
struct Installation {
  std::string ns;
  std::vector<std::string> scheduler_names;
  std::string default_partition;
  std::map<std::string, Profile> profiles;  // Only the fields that PublishedProfiles writes.
};

Installation ReadInstallation(std::string ns, const StringMap& data);

// The one that has the profile or, when none is asked for, the only one.
[[nodiscard]] Result<Installation> ChooseInstallation(const std::vector<Installation>& found,
                                                      const std::string& profile);

}  // namespace berth::cli
