// What a selector's tree says of one device.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "scheduler/cel/expression.h"
#include "scheduler/cel/selector.h"

namespace berth::cel {
namespace {

// The maps on the way to an attribute: `device`, `device.attributes`, and one domain of those.
struct TheDevice {};
struct Section {
  bool capacity = false;
};
struct Domain {
  Section section;
  std::string prefix;  // With its slash.
};

struct Value;
using List = std::vector<Value>;
struct Value : std::variant<bool, std::int64_t, std::string, OpaqueValue, Quantity, List, TheDevice,
                            Section, Domain> {
  using variant::variant;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(this);
  }
};

Value ValueOf(const Attribute& attribute) {
  return std::visit([](const auto& it) { return Value(it); }, attribute);
}

tl::unexpected<std::string> Mistyped(const Expression& expression) {
  return Fail(fmt::format("{} does not take values of these types", expression.spelling));
}

template <typename T>
std::optional<std::strong_ordering> CompareAs(const Value& a, const Value& b) {
  if (!a.As<T>() || !b.As<T>()) return std::nullopt;
  return *a.As<T>() <=> *b.As<T>();
}

std::optional<std::strong_ordering> Compare(const Value& a, const Value& b) {
  if (a.As<bool>()) return CompareAs<bool>(a, b);
  return a.As<std::string>() ? CompareAs<std::string>(a, b) : CompareAs<std::int64_t>(a, b);
}

// Empty where CEL has no answer. Plain values of different types are merely unequal.
std::optional<bool> AreEqual(const Value& a, const Value& b) {
  if (a.As<bool>() || a.As<std::int64_t>() || a.As<std::string>()) {
    return Compare(a, b) == std::strong_ordering::equal;
  }
  if (const auto order = CompareAs<Quantity>(a, b)) return *order == 0;
  if (!a.As<List>() || !b.As<List>()) return std::nullopt;
  return std::ranges::equal(*a.As<List>(), *b.As<List>(), [](const Value& x, const Value& y) {
    return AreEqual(x, y).value_or(false);
  });
}

Result<Value> Relate(const Expression& expression, const Value& a, const Value& b) {
  using enum Operation;
  const Operation operation = expression.operation;
  if (operation == kEqual || operation == kUnequal) {
    const auto equal = AreEqual(a, b);
    if (!equal) return Mistyped(expression);
    return *equal == (operation == kEqual);
  }
  const bool of_quantities =
      operation == kCompareTo || operation == kIsGreaterThan || operation == kIsLessThan;
  const auto order = of_quantities ? CompareAs<Quantity>(a, b) : Compare(a, b);
  if (!order) return Mistyped(expression);
  if (operation == kCompareTo) return std::int64_t{*order < 0 ? -1 : *order > 0};
  if (operation == kLess || operation == kIsLessThan) return *order < 0;
  if (operation == kAtMost) return *order <= 0;
  return operation == kAtLeast ? *order >= 0 : *order > 0;
}

Result<Value> OfStrings(const Expression& expression, const List& operands) {
  if (!std::ranges::all_of(operands, &Value::As<std::string>)) return Mistyped(expression);
  std::string text = *operands.front().As<std::string>();
  const std::string& argument = *operands.back().As<std::string>();
  switch (expression.operation) {
    case Operation::kMatches:
      return re2::RE2::PartialMatch(text, *expression.pattern);
    case Operation::kStartsWith:
      return text.starts_with(argument);
    case Operation::kEndsWith:
      return text.ends_with(argument);
    case Operation::kContains:
      return text.find(argument) != std::string::npos;
    case Operation::kQuantity:
      if (const auto quantity = ParseQuantity(text)) return *quantity;
      return Fail(fmt::format("{:?} is not a quantity", text.substr(0, 40)));
    default:
      for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      return text;
  }
}

class Evaluator {
 public:
  Evaluator(std::string_view driver, const Device& device) : driver_(driver), device_(device) {}

  Result<Value> Evaluate(const Expression& expression) const {
    using enum Operation;
    const Operation operation = expression.operation;
    if (operation == kLiteral) return ValueOf(expression.literal);
    if (operation == kDevice) return TheDevice();
    if (operation == kAnd || operation == kOr) return Decide(expression);
    // has() asks about a field, and does not read it.
    const Expression& holder = operation == kHas ? expression.operands[0] : expression;
    List operands;
    for (const Expression& operand : holder.operands) {
      auto value = Evaluate(operand);
      if (!value) return value;
      operands.push_back(std::move(*value));
    }
    switch (operation) {
      case kList:
        return operands;
      case kSelect:
        return Select(expression, operands[0], operands[1]);
      case kHas:
        return Holds(expression, operands[0], operands[1]);
      case kIn:
        return Holds(expression, operands[1], operands[0]);
      case kNot:
        if (!operands[0].As<bool>()) return Mistyped(expression);
        return !*operands[0].As<bool>();
      case kMatches:
      case kStartsWith:
      case kEndsWith:
      case kContains:
      case kLowerAscii:
      case kQuantity:
        return OfStrings(expression, operands);
      default:
        return Relate(expression, operands[0], operands[1]);
    }
  }

 private:
  // An operand that decides the matter outweighs an error in any other, whichever comes first.
  Result<Value> Decide(const Expression& expression) const {
    const bool decisive = expression.operation == Operation::kOr;
    Result<Value> outcome = !decisive;
    for (const Expression& operand : expression.operands) {
      Result<Value> value = Evaluate(operand);
      if (value && !value->As<bool>()) value = Mistyped(expression);
      if (value && *value->As<bool>() == decisive) return value;
      if (!value && outcome) outcome = std::move(value);
    }
    return outcome;
  }

  Result<Value> Select(const Expression& expression, const Value& from, const Value& key) const {
    const List* list = from.As<List>();
    if (const auto* place = key.As<std::int64_t>(); list && place) {
      if (*place >= 0 && *place < std::ssize(*list)) return (*list)[*place];
      return Fail(fmt::format("the list has no index {}", *place));
    }
    const std::string* name = key.As<std::string>();
    if (name == nullptr) return Mistyped(expression);
    if (const Section* section = from.As<Section>()) return Domain{*section, *name + "/"};
    if (from.As<TheDevice>()) {
      if (*name == "driver") return std::string(driver_);
      if (*name == "attributes" || *name == "capacity") return Section{*name == "capacity"};
    } else if (const Domain* domain = from.As<Domain>()) {
      if (auto found = Find(*domain, *name)) return std::move(*found);
    } else {
      return Mistyped(expression);
    }
    return Fail(fmt::format("no such key: {:?}", name->substr(0, 40)));
  }

  Result<Value> Holds(const Expression& expression, const Value& holder, const Value& item) const {
    if (const List* list = holder.As<List>(); list && expression.operation == Operation::kIn) {
      return std::ranges::any_of(*list,
                                 [&](const Value& it) { return AreEqual(item, it) == true; });
    }
    const std::string* name = item.As<std::string>();
    if (const Domain* domain = holder.As<Domain>()) return name && Find(*domain, *name).has_value();
    if (holder.As<TheDevice>() && expression.operation == Operation::kHas) return true;
    const Section* section = holder.As<Section>();
    if (section == nullptr) return Mistyped(expression);
    const auto is_in_it = [&](const auto& entry) {
      return name && entry.first.starts_with(*name + "/");
    };
    return section->capacity ? std::ranges::any_of(device_.capacity, is_in_it)
                             : std::ranges::any_of(device_.attributes, is_in_it);
  }

  std::optional<Value> Find(const Domain& domain, const std::string& name) const {
    const std::string key = domain.prefix + name;
    if (domain.section.capacity) {
      if (device_.capacity.contains(key)) return device_.capacity.at(key);
    } else if (device_.attributes.contains(key)) {
      return ValueOf(device_.attributes.at(key));
    }
    return std::nullopt;
  }

  const std::string_view driver_;
  const Device& device_;
};

}  // namespace

Result<bool> Selector::Matches(std::string_view driver, const Device& device) const {
  const Result<Value> value = Evaluator(driver, device).Evaluate(*root_);
  if (!value) return Fail(value.error());
  if (!value->As<bool>()) return Fail("its value is neither true nor false");
  return *value->As<bool>();
}

}  // namespace berth::cel
