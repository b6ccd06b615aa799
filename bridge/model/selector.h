#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// Labels or annotations.
using StringMap = std::map<std::string, std::string, std::less<>>;

// Empty when absent.
inline std::string_view ValueOf(const StringMap& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? std::string_view() : std::string_view(found->second);
}

struct Requirement {
  enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt, kUnknown };
  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;
  bool operator==(const Requirement&) const = default;
};

// All must hold. matchLabels are decoded as In requirements.
using LabelSelector = std::vector<Requirement>;

struct NodeSelectorTerm {
  std::vector<Requirement> expressions;
  std::vector<Requirement> fields;
  bool operator==(const NodeSelectorTerm&) const = default;
};

// Any may hold.
using NodeSelector = std::vector<NodeSelectorTerm>;

}  // namespace berth
