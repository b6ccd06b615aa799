#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "bridge/model/device.h"

namespace re2 {
class RE2;
}

namespace berth::cel {

enum class Operation {
  kLiteral,
  kDevice,
  kList,
  kSelect,  // a.b and a['b'] alike.
  kHas,
  kNot,
  kAnd,
  kOr,
  kEqual,
  kUnequal,
  kLess,
  kAtMost,
  kGreater,
  kAtLeast,
  kIn,
  kMatches,
  kStartsWith,
  kEndsWith,
  kContains,
  kLowerAscii,
  kQuantity,
  kCompareTo,
  kIsGreaterThan,
  kIsLessThan,
};

struct Expression {
  Operation operation = Operation::kLiteral;
  std::string_view spelling;         // Of the operation, for messages.
  std::vector<Expression> operands;  // A method's receiver comes first.
  Attribute literal;
  std::shared_ptr<const re2::RE2> pattern;  // With kMatches.
  int height = 1;
};

}  // namespace berth::cel
