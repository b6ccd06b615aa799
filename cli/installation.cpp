#include "cli/installation.h"

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/text.h"

namespace berth::cli {
namespace {

using kube::Field;
using kube::TextOf;
using nlohmann::json;

Profile ReadProfile(const std::string& name, const json& published) {
  const json& ns = Field(published, "namespace");
  Profile profile{.name = name,
                  .scheduler_name = TextOf(Field(published, "schedulerName")),
                  .namespace_strategy = TextOf(Field(ns, "strategy")),
                  .namespace_name = TextOf(Field(ns, "name")),
                  .namespace_prefix = TextOf(Field(ns, "prefix")),
                  .create_namespace = kube::IsTrue(Field(ns, "autoCreate")),
                  .default_egress = TextOf(Field(published, "egress", "default"))};
  if (const json& grace = Field(published, "graceSeconds"); grace.is_number()) {
    profile.grace_period = Seconds(kube::NumberOf(grace));
  }
  for (const auto& [resource, amount] : kube::StringMapOf(Field(published, "defaultRequests"))) {
    if (const auto quantity = ParseQuantity(amount)) profile.default_requests[resource] = *quantity;
  }
  for (const auto& mode : Field(published, "egress", "modes").items()) {
    profile.egress_modes[mode.key()] = {TextOf(Field(mode.value(), "type")),
                                        kube::TextsOf(Field(mode.value(), "cidrs"))};
  }
  return profile;
}

}  // namespace

Installation ReadInstallation(std::string ns, const StringMap& data) {
  Installation installation{std::move(ns), text::Split(ValueOf(data, "schedulerNames")),
                            std::string(ValueOf(data, "defaultPartition"))};
  const json profiles = kube::ParseJson(ValueOf(data, "profiles")).value_or(json());
  for (const auto& entry : profiles.items()) {
    installation.profiles[entry.key()] = ReadProfile(entry.key(), entry.value());
  }
  if (const std::string_view scope = ValueOf(data, "namespaces"); scope != "*") {
    installation.namespaces = text::Split(scope);
  }
  installation.partitions = ReadOverview(ValueOf(data, "partitions"));
  return installation;
}

std::string Installation::WhyNotServed(const std::string& pods_ns) const {
  if (namespaces.empty() || text::Contains(namespaces, pods_ns)) return "";
  return "Berth does not serve namespace " + pods_ns + ". Use one of " + text::Join(namespaces) +
         ", or have it added to scheduler.scope.namespaces";
}

Result<Installation> ChooseInstallation(const std::vector<Installation>& found,
                                        const std::string& profile) {
  if (found.empty()) {
    if (profile.empty()) return Installation();
    return Fail(std::string(kStatusUnread));
  }
  const Installation* chosen = nullptr;
  std::vector<std::string> known;
  for (const Installation& installation : found) {
    for (const auto& entry : installation.profiles) known.push_back(entry.first);
    if (!profile.empty() && !installation.profiles.contains(profile)) continue;
    // Anyone can make such a ConfigMap in a namespace of their own, so never pick one of several.
    if (chosen && chosen->ns != installation.ns) {
      return Fail("Berth is installed in " + chosen->ns + " and in " + installation.ns +
                  ": choose one with --berth-namespace");
    }
    if (!chosen) chosen = &installation;
  }
  if (chosen) return *chosen;
  return Fail("unknown profile " + text::Quote(profile) + ": " +
              (known.empty() ? "Berth has none" : "the known profiles are " + text::Join(known)));
}

}  // namespace berth::cli
