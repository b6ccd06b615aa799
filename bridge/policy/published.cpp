#include <nlohmann/json.hpp>

#include "bridge/policy/config.h"

namespace berth {

std::string PublishedProfiles(const Config& config) {
  using nlohmann::json;
  json all = json::object();
  for (const auto& [name, profile] : config.profiles) {
    json& entry = all[name];
    entry["schedulerName"] = profile.scheduler_name;
    if (profile.grace_period) entry["graceSeconds"] = profile.grace_period->count();
    entry["namespace"] = {{"strategy", profile.namespace_strategy},
                          {"name", profile.namespace_name},
                          {"prefix", profile.namespace_prefix},
                          {"autoCreate", profile.create_namespace}};
    entry["egress"] = {{"default", profile.default_egress}, {"modes", json::object()}};
    for (const auto& [mode_name, mode] : profile.egress_modes) {
      entry["egress"]["modes"][mode_name] = {{"type", mode.type}, {"cidrs", mode.cidrs}};
    }
    for (const Resources* defaults : {&config.default_requests, &profile.default_requests}) {
      for (const auto& [resource, amount] : *defaults) {
        entry["defaultRequests"][resource] = FormatQuantity(amount);
      }
    }
  }
  return all.dump();
}

}  // namespace berth
