#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bridge/model/result.h"
#include "bridge/policy/profile.h"
#include "bridge/protocol/partitions.h"

namespace berth::cli {

// What a scheduler publishes in its status ConfigMap.
struct Installation {
  std::string ns;
  std::vector<std::string> scheduler_names;
  std::string default_partition;
  std::map<std::string, Profile> profiles;  // Only the fields that PublishedProfiles writes.
  std::vector<std::string> namespaces;      // Those that it serves. Empty: all, or it does not say.
  std::optional<PartitionsOverview> partitions;

  // Empty if it serves the namespace; otherwise a sentence that says which it does.
  std::string WhyNotServed(const std::string& pods_ns) const;
};

inline constexpr std::string_view kStatusUnread =
    "cannot read Berth's status ConfigMap, which lists the profiles and partitions: give its "
    "namespace with "
    "--berth-namespace, or ask an operator whether Berth runs and you may read it";

Installation ReadInstallation(std::string ns, const StringMap& data);

// The one that has the profile or, when none is asked for, the only one.
[[nodiscard]] Result<Installation> ChooseInstallation(const std::vector<Installation>& found,
                                                      const std::string& profile);

}  // namespace berth::cli
