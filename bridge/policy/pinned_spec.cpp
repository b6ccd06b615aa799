#include "bridge/policy/pinned_spec.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/text.h"

namespace berth {
namespace {

using nlohmann::json;

// What a value must look like, itself as JSON: an object has those keys at most, a list has items
// like its one, {} is any map of texts, and "" and 0 are a text and a number.
const json& AffinityShape() {
  static const json* const shape = [] {
    const json rules = json::array({{{"key", ""}, {"operator", ""}, {"values", {""}}}});
    const json node_term = {{"matchExpressions", rules}, {"matchFields", rules}};
    const json selector = {{"matchExpressions", rules}, {"matchLabels", json::object()}};
    const json pod_term = {{"labelSelector", selector},
                           {"namespaceSelector", selector},
                           {"namespaces", {""}},
                           {"topologyKey", ""}};
    const auto both = [](const json& required, const char* name, const json& preferred) {
      return json{{"requiredDuringSchedulingIgnoredDuringExecution", required},
                  {"preferredDuringSchedulingIgnoredDuringExecution",
                   json::array({{{"weight", 0}, {name, preferred}}})}};
    };
    const json of_pods = both(json::array({pod_term}), "podAffinityTerm", pod_term);
    return new json{{"nodeAffinity", both({{"nodeSelectorTerms", json::array({node_term})}},
                                          "preference", node_term)},
                    {"podAffinity", of_pods},
                    {"podAntiAffinity", of_pods}};
  }();
  return *shape;
}

json ReadShaped(const Yaml& node, const json& shape) {
  if (shape.is_string()) return fields::ReadText(node, fields::kAnyText);
  if (shape.is_number()) {
    const auto weight = text::ParseWhole(node.text, 100).value_or(0);
    if (weight == 0) fields::Expected(node, "a weight from 1 to 100");
    return weight;
  }
  if (shape.is_array()) {
    if (node.kind != Yaml::Kind::kList) fields::Expected(node, "a list");
    json items = json::array();
    for (const Yaml& child : node.children) items.push_back(ReadShaped(child, shape[0]));
    return items;
  }
  json object = json::object();
  if (shape.empty()) {
    StringMap labels;
    fields::Map(labels, fields::kQualifiedName, fields::kLabelValue).read(node);
    return labels;
  }
  std::vector<fields::Field> members;
  for (auto member = shape.begin(); member != shape.end(); ++member) {
    members.push_back({member.key(), {[&object, member](const Yaml& child) {
                         object[member.key()] = ReadShaped(child, member.value());
                       }}});
  }
  fields::Section(std::move(members)).read(node);
  if (shape.contains("operator") &&
      !text::Contains({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"},
                      object.value("operator", ""))) {
    fields::Refuse(node, "give an operator: In, NotIn, Exists, DoesNotExist, Gt or Lt");
  }
  return object;
}

Yaml AsYaml(const json& value) {
  if (value.is_primitive())
    return fields::Scalar(value.is_string() ? kube::TextOf(value) : value.dump());
  Yaml tree{value.is_array() ? Yaml::Kind::kList : Yaml::Kind::kMap};
  for (auto member = value.begin(); member != value.end(); ++member) {
    tree.children.push_back(AsYaml(member.value()));
    if (value.is_object()) tree.children.back().key = member.key();
  }
  return tree;
}

bool HasAffinity(const Pod& pod, const std::string& affinity) {
  const Pod pinned = kube::DecodePod({{"spec", {{"affinity", json::parse(affinity)}}}});
  const auto has_all = [](const auto& terms, const auto& wanted) {
    return std::ranges::all_of(wanted, [&](auto& term) { return std::ranges::count(terms, term); });
  };
  return (!pinned.required_node_affinity ||
          pod.required_node_affinity == pinned.required_node_affinity) &&
         has_all(pod.required_affinity, pinned.required_affinity) &&
         has_all(pod.required_anti_affinity, pinned.required_anti_affinity);
}

}  // namespace

fields::Codec AffinityField(std::string& json_text) {
  return {[&](const Yaml& node) {
            const json affinity = ReadShaped(node, AffinityShape());
            json_text = affinity.empty() ? "" : kube::DumpJson(affinity);
          },
          [&] { return AsYaml(json_text.empty() ? json::object() : json::parse(json_text)); }};
}

void CheckPinnedSpec(const Profile& profile, const Pod& pod, Findings& findings) {
  const auto refuse = [&](std::string_view field, std::string_view value) {
    findings.problems.push_back(fmt::format(
        "profile {} pins spec.{} to {}, which the pod lacks: create it again with that value, or "
        "with Berth's webhook running",
        profile.name, field, value));
  };
  const auto check = [&](std::string_view field, std::string_view given, const std::string& pin) {
    if (!pin.empty() && given != pin) refuse(field, text::Quote(pin));
  };
  check("runtimeClassName", pod.runtime_class, profile.runtime_class);
  check("priorityClassName", pod.priority_class, profile.priority_class);
  for (const auto& [key, value] : profile.node_selector) {
    const auto given = pod.node_selector.find(key);
    if (given == pod.node_selector.end() || given->second != value) {
      refuse("nodeSelector", fmt::format("{}={}", key, value));
    }
  }
  if (!profile.affinity.empty() && !HasAffinity(pod, profile.affinity)) {
    refuse("affinity", profile.affinity);
  }
}

}  // namespace berth
