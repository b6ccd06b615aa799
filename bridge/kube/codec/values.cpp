#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/kube/codec/parts.h"
#include "bridge/model/number.h"

namespace berth::kube {
namespace {

using nlohmann::json;

constexpr int kMaxDepth = 200;

struct Extent {
  std::int64_t depth = 0;
  std::size_t values = 1;  // An empty list or object counts twice.
};

// A scan is much cheaper than the parser's callback, which is quadratic in an array's length.
Extent Measure(std::string_view text) {
  Extent extent;
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      extent.depth = std::max(extent.depth, ++depth);
      ++extent.values;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == ',') {
      ++extent.values;
    }
  }
  return extent;
}

Requirement::Operator OperatorOf(const std::string& name) {
  using enum Requirement::Operator;
  if (name == "In") return kIn;
  if (name == "NotIn") return kNotIn;
  if (name == "Exists") return kExists;
  if (name == "DoesNotExist") return kDoesNotExist;
  if (name == "Gt") return kGt;
  if (name == "Lt") return kLt;
  return kUnknown;
}

std::vector<Requirement> RequirementsOf(const json& list) {
  std::vector<Requirement> requirements;
  for (const json& item : ItemsOf(list)) {
    requirements.push_back({.key = TextOf(Field(item, "key")),
                            .op = OperatorOf(TextOf(Field(item, "operator"))),
                            .values = TextsOf(Field(item, "values"))});
  }
  return requirements;
}

}  // namespace

Result<json> ParseJson(std::string_view text, std::size_t most_values) {
  const Extent extent = Measure(text);
  if (extent.depth > kMaxDepth) {
    return Fail("the JSON nests deeper than " + std::to_string(kMaxDepth) + " levels");
  }
  if (extent.values > most_values) {
    return Fail("the JSON has more than " + std::to_string(most_values) + " values");
  }
  // The parser's own messages quote the input, which may hold a credential.
  try {
    return json::parse(text);
  } catch (const json::parse_error& error) {
    return Fail("invalid JSON at byte " + std::to_string(error.byte));
  } catch (const json::exception&) {
    return Fail("invalid JSON: a number is out of range");
  }
}

std::string DumpJson(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

const json& Field(const json& object, const char* name) {
  static const json* const absent = new json();
  const auto found = object.find(name);
  return found == object.end() ? *absent : *found;
}

const json& ItemsOf(const json& value) {
  static const json* const empty = new json(json::value_t::array);
  return value.is_array() ? value : *empty;
}

std::string TextOf(const json& value) { return value.is_string() ? value.get<std::string>() : ""; }

std::int64_t NumberOf(const json& value, std::int64_t otherwise) {
  return value.is_number_integer() ? value.get<std::int64_t>() : otherwise;
}

bool IsTrue(const json& value) { return value.is_boolean() && value.get<bool>(); }

StringMap StringMapOf(const json& value) {
  StringMap map;
  if (!value.is_object()) return map;
  for (const auto& [key, item] : value.get_ref<const json::object_t&>()) {
    map.emplace_hint(map.end(), key, TextOf(item));
  }
  return map;
}

std::vector<std::string> TextsOf(const json& value) {
  std::vector<std::string> texts;
  for (const json& item : ItemsOf(value)) texts.push_back(TextOf(item));
  return texts;
}

Quantity QuantityOf(const json& value) {
  return ParseQuantity(value.is_number() ? DumpJson(value) : TextOf(value)).value_or(Quantity{});
}

Resources ResourcesOf(const json& list) {
  Resources resources;
  if (!list.is_object()) return resources;
  for (const auto& [name, amount] : list.get_ref<const json::object_t&>()) {
    resources.emplace(name, QuantityOf(amount));
  }
  return resources;
}

std::uint64_t ResourceVersionOf(const json& object) {
  const std::string text = TextOf(Field(object, "metadata", "resourceVersion"));
  return ParseNumber<std::uint64_t>(text).value_or(0);
}

std::optional<LabelSelector> LabelSelectorOf(const json& selector) {
  if (!selector.is_object()) return std::nullopt;
  LabelSelector requirements = RequirementsOf(Field(selector, "matchExpressions"));
  for (const auto& [key, value] : StringMapOf(Field(selector, "matchLabels"))) {
    requirements.push_back({.key = key, .values = {value}});
  }
  return requirements;
}

std::optional<NodeSelector> NodeSelectorOf(const json& selector) {
  if (!selector.is_object()) return std::nullopt;
  NodeSelector terms;
  for (const json& term : ItemsOf(Field(selector, "nodeSelectorTerms"))) {
    terms.push_back({.expressions = RequirementsOf(Field(term, "matchExpressions")),
                     .fields = RequirementsOf(Field(term, "matchFields"))});
  }
  return terms;
}

}  // namespace berth::kube
