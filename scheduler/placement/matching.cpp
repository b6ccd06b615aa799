#include "scheduler/placement/matching.h"

#include <algorithm>
#include "bridge/model/number.h"

namespace berth::placement {
namespace {

std::optional<std::int64_t> Integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return ParseNumber<std::int64_t>(text);
}

// `value` is null when the label is absent.
bool Holds(const Requirement& requirement, const std::string* value) {
  using enum Requirement::Operator;
  const auto& values = requirement.values;
  switch (requirement.op) {
    case kIn:
    case kNotIn: {
      const bool listed = value && std::find(values.begin(), values.end(), *value) != values.end();
      return listed == (requirement.op == kIn);
    }
    case kExists:
      return value != nullptr;
    case kDoesNotExist:
      return value == nullptr;
    case kGt:
    case kLt: {
      if (!value || values.size() != 1) return false;
      const auto actual = Integer(*value);
      const auto bound = Integer(values.front());
      return actual && bound && (requirement.op == kGt ? *actual > *bound : *actual < *bound);
    }
    case kUnknown:
      break;
  }
  return false;
}

bool MatchesTerm(const NodeSelectorTerm& term, const Node& node) {
  if (term.expressions.empty() && term.fields.empty()) return false;
  return Matches(term.expressions, node.labels) &&
         std::all_of(term.fields.begin(), term.fields.end(), [&](const Requirement& field) {
           return field.key == "metadata.name" && Holds(field, &node.name);
         });
}

bool Clash(const HostPort& a, const HostPort& b) {
  const auto protocol = [](const HostPort& port) {
    return port.protocol.empty() ? std::string_view("TCP") : std::string_view(port.protocol);
  };
  const auto everywhere = [](const HostPort& port) {
    return port.ip.empty() || port.ip == "0.0.0.0";
  };
  return a.port == b.port && protocol(a) == protocol(b) &&
         (a.ip == b.ip || everywhere(a) || everywhere(b));
}

}  // namespace

bool Matches(const LabelSelector& selector, const StringMap& labels) {
  return std::all_of(selector.begin(), selector.end(), [&](const Requirement& requirement) {
    const auto label = labels.find(requirement.key);
    return Holds(requirement, label == labels.end() ? nullptr : &label->second);
  });
}

bool Matches(const NodeSelector& selector, const Node& node) {
  return std::any_of(selector.begin(), selector.end(),
                     [&](const NodeSelectorTerm& term) { return MatchesTerm(term, node); });
}

bool Selects(const Pod& pod, const Node& node) {
  for (const auto& [key, value] : pod.node_selector) {
    const auto label = node.labels.find(key);
    if (label == node.labels.end() || label->second != value) return false;
  }
  return !pod.required_node_affinity || Matches(*pod.required_node_affinity, node);
}

bool Tolerates(const Pod& pod, const Taint& taint) {
  return std::any_of(pod.tolerations.begin(), pod.tolerations.end(), [&](const Toleration& it) {
    if (!it.effect.empty() && it.effect != taint.effect) return false;
    if (!it.key.empty() && it.key != taint.key) return false;
    if (it.op == "Gt" || it.op == "Lt") {
      const auto level = Integer(taint.value);
      const auto bound = Integer(it.value);
      return level && bound && (it.op == "Gt" ? *level > *bound : *level < *bound);
    }
    return it.op == "Exists" || ((it.op.empty() || it.op == "Equal") && it.value == taint.value);
  });
}

const Taint* UntoleratedTaint(const Pod& pod, const Node& node) {
  for (const Taint& taint : node.taints) {
    const bool hard = taint.effect == "NoSchedule" || taint.effect == "NoExecute";
    if (hard && !Tolerates(pod, taint)) return &taint;
  }
  return nullptr;
}

bool PortsClash(const std::vector<HostPort>& some, const std::vector<HostPort>& others) {
  return std::find_first_of(some.begin(), some.end(), others.begin(), others.end(), Clash) !=
         some.end();
}

}  // namespace berth::placement
