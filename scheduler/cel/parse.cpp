// From a selector's text to its tree.

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <tao/pegtl.hpp>

#include "bridge/model/number.h"
#include "scheduler/cel/expression.h"
#include "scheduler/cel/selector.h"

namespace berth::cel {
namespace {

constexpr int kPatternBytes = 128 << 10;

enum class Form { kOperator, kFunction, kMethod };

struct Signature {
  Form form;
  std::string_view name;
  Operation operation;
  std::size_t operands;  // 0 for any number.
};

constexpr Signature kSignatures[] = {
    {Form::kOperator, "list", Operation::kList, 0},
    {Form::kOperator, "[]", Operation::kSelect, 2},
    {Form::kOperator, "!", Operation::kNot, 1},
    {Form::kOperator, "&&", Operation::kAnd, 2},
    {Form::kOperator, "||", Operation::kOr, 2},
    {Form::kOperator, "==", Operation::kEqual, 2},
    {Form::kOperator, "!=", Operation::kUnequal, 2},
    {Form::kOperator, "<", Operation::kLess, 2},
    {Form::kOperator, "<=", Operation::kAtMost, 2},
    {Form::kOperator, ">", Operation::kGreater, 2},
    {Form::kOperator, ">=", Operation::kAtLeast, 2},
    {Form::kOperator, "in", Operation::kIn, 2},
    {Form::kFunction, "has", Operation::kHas, 1},
    {Form::kFunction, "quantity", Operation::kQuantity, 1},
    {Form::kMethod, "matches", Operation::kMatches, 2},
    {Form::kMethod, "startsWith", Operation::kStartsWith, 2},
    {Form::kMethod, "endsWith", Operation::kEndsWith, 2},
    {Form::kMethod, "contains", Operation::kContains, 2},
    {Form::kMethod, "lowerAscii", Operation::kLowerAscii, 1},
    {Form::kMethod, "compareTo", Operation::kCompareTo, 2},
    {Form::kMethod, "isGreaterThan", Operation::kIsGreaterThan, 2},
    {Form::kMethod, "isLessThan", Operation::kIsLessThan, 2},
};

struct Refusal {
  std::string why;
};

[[noreturn]] void Unsupported(std::string_view kind, std::string_view name) {
  throw Refusal{fmt::format("{} {:?} is not supported", kind, name.substr(0, 40))};
}

// Builds the tree on a stack, as the grammar's rules match. None of them backtracks over an action.
class Builder {
 public:
  void Push(Attribute value) { operands_.push_back({.literal = std::move(value)}); }

  void PushName(std::string_view name) {
    if (name == "true" || name == "false") return Push(name == "true");
    if (name != "device") Unsupported("the name", name);
    operands_.push_back({.operation = Operation::kDevice});
  }

  void PushNumber(std::string_view text) {
    const auto number = ParseNumber<std::int64_t>(text);
    if (!number) Unsupported("the number", text);
    Push(*number);
  }

  void PushString(std::string_view quoted) {
    const bool raw = quoted.front() != quoted.back();
    quoted = quoted.substr(raw ? 2 : 1, quoted.size() - (raw ? 3 : 2));
    std::string text;
    for (std::size_t i = 0; i < quoted.size(); ++i) {
      if (raw || quoted[i] != '\\') {
        text += quoted[i];
        continue;
      }
      const std::size_t place = std::string_view("\\'\"?`nrt").find(quoted[++i]);
      if (place == std::string_view::npos) Unsupported("the escape", quoted.substr(i - 1, 2));
      text += "\\'\"?`\n\r\t"[place];
    }
    Push(std::move(text));
  }

  void PushField(std::string_view name) {
    const bool known = name == "driver" || name == "attributes" || name == "capacity";
    if (operands_.back().operation == Operation::kDevice && !known) {
      Unsupported("the device's field", name);
    }
    Open(Form::kOperator, "[]", 1);
    Push(std::string(name));
    Close();
  }

  // Begins an operation that has `earlier` of its operands on the stack already.
  void Open(Form form, std::string_view name, std::size_t earlier) {
    const auto found = std::ranges::find_if(
        kSignatures, [&](const Signature& it) { return it.form == form && it.name == name; });
    if (found == std::end(kSignatures)) Unsupported("the function", name);
    Descend();
    open_.push_back({found, operands_.size() - earlier});
  }

  void Close() {
    const auto [signature, first] = open_.back();
    open_.pop_back();
    Ascend();
    if (signature->operands != 0 && operands_.size() - first != signature->operands) {
      Unsupported("that number of arguments to", signature->name);
    }
    Expression made{signature->operation, signature->name};
    const bool chains = made.operation == Operation::kAnd || made.operation == Operation::kOr;
    for (std::size_t i = first; i < operands_.size(); ++i) {
      // A long row of alternatives is not a deep one.
      if (chains && i == first && operands_[i].operation == made.operation) {
        made = std::move(operands_[i]);
        continue;
      }
      made.height = std::max(made.height, operands_[i].height + 1);
      made.operands.push_back(std::move(operands_[i]));
    }
    operands_.resize(first);
    Check(made);
    operands_.push_back(std::move(made));
  }

  void Descend() { LimitDepth(++depth_); }
  void Ascend() { --depth_; }
  Expression Finish() { return std::move(operands_.back()); }

 private:
  struct Opened {
    const Signature* signature;
    std::size_t first_operand;
  };

  static void LimitDepth(int depth) {
    if (depth <= kDeepestSelector) return;
    throw Refusal{fmt::format("it nests deeper than {} levels", kDeepestSelector)};
  }

  void Check(Expression& made) {
    LimitDepth(made.height);
    if (made.operation == Operation::kHas && made.operands[0].operation != Operation::kSelect) {
      throw Refusal{"has() takes a field, as in has(device.attributes['DOMAIN'].NAME)"};
    }
    if (made.operation != Operation::kMatches) return;
    const auto* pattern = std::get_if<std::string>(&made.operands[1].literal);
    if (pattern == nullptr) throw Refusal{"matches() is supported only with a literal pattern"};
    if (++patterns_ > kMostPatterns) {
      throw Refusal{fmt::format("it calls matches() more than {} times", kMostPatterns)};
    }
    re2::RE2::Options options(re2::RE2::Quiet);
    options.set_max_mem(kPatternBytes);
    made.pattern = std::make_shared<const re2::RE2>(*pattern, options);
    if (made.pattern->ok()) return;
    throw Refusal{fmt::format("the pattern {:?} is invalid, or too large", pattern->substr(0, 40))};
  }

  std::vector<Expression> operands_;
  std::vector<Opened> open_;
  int depth_ = 0;
  int patterns_ = 0;
};

namespace grammar {

using namespace tao::pegtl;

// clang-format off
struct Gap : star<sor<space, seq<two<'/'>, until<eolf>>>> {};
template <char C> struct Token : seq<one<C>, Gap> {};
struct Or;
struct Unary;
struct Close : success {};
// The rest of CEL's operators, so that they can be refused by name.
struct Foreign : one<'+', '-', '*', '/', '%', '?', '{'> {};

template <char Q> struct Quoted : if_must<one<Q>, until<one<Q>, sor<seq<one<'\\'>, any>, not_one<'\n'>>>> {};
template <char Q> struct Raw : if_must<seq<one<'r', 'R'>, one<Q>>, until<one<Q>, not_one<'\n'>>> {};
struct String : sor<Quoted<'\''>, Quoted<'"'>, Raw<'\''>, Raw<'"'>> {};
struct Number : seq<opt<one<'-'>>, digit, star<sor<identifier_other, one<'.'>>>> {};
struct Name : identifier {};
struct Items : opt<Or, star<Token<','>, opt<Or>>> {};
struct Called : seq<identifier, at<Gap, one<'('>>> {};
struct Arguments : seq<Gap, Token<'('>, Items, must<one<')'>>, Close> {};
struct FunctionName : Called {};
struct OpenList : Token<'['> {};
struct OpenGroup : Token<'('> {};
struct CloseGroup : one<')'> {};
struct Primary : seq<sor<String, Number, seq<FunctionName, Arguments>, Name, Foreign,
                         if_must<OpenList, Items, one<']'>, Close>,
                         if_must<OpenGroup, Or, CloseGroup>>, Gap> {};

struct MethodName : Called {};
struct FieldName : identifier {};
struct OpenIndex : Token<'['> {};
struct Suffix : seq<sor<if_must<Token<'.'>, sor<seq<MethodName, Arguments>, FieldName, Foreign>>,
                        if_must<OpenIndex, Or, one<']'>, Close>>, Gap> {};
struct OpenNot : Token<'!'> {};
struct Unary : sor<if_must<OpenNot, Unary, Close>, seq<Primary, star<Suffix>, opt<Foreign>>> {};

template <typename Spelling> struct Infix : Spelling {};
template <typename Spelling, typename Operand>
struct Row : seq<Operand, star<if_must<Infix<Spelling>, Gap, Operand, Close>>> {};
struct Relation : Row<sor<two<'='>, string<'!', '='>, seq<one<'<', '>'>, opt<one<'='>>>, keyword<'i', 'n'>>, Unary> {};
struct And : Row<two<'&'>, Relation> {};
struct Or : Row<two<'|'>, And> {};
struct Whole : must<Gap, Or, eof> {};
// clang-format on

template <typename Rule>
constexpr bool kIsInfix = false;
template <typename Spelling>
constexpr bool kIsInfix<Infix<Spelling>> = true;

template <typename Rule>
struct Build {
  template <typename Other>
  static constexpr bool kIs = std::is_same_v<Rule, Other>;

  static void apply(const auto& input, Builder& builder) {
    [[maybe_unused]] const std::string_view text = input.string_view();
    if constexpr (kIs<String>) builder.PushString(text);
    if constexpr (kIs<Number>) builder.PushNumber(text);
    if constexpr (kIs<Name>) builder.PushName(text);
    if constexpr (kIs<FieldName>) builder.PushField(text);
    if constexpr (kIs<FunctionName>) builder.Open(Form::kFunction, text, 0);
    if constexpr (kIs<MethodName>) builder.Open(Form::kMethod, text, 1);
    if constexpr (kIs<OpenList>) builder.Open(Form::kOperator, "list", 0);
    if constexpr (kIs<OpenIndex>) builder.Open(Form::kOperator, "[]", 1);
    if constexpr (kIs<OpenNot>) builder.Open(Form::kOperator, "!", 0);
    if constexpr (kIsInfix<Rule>) builder.Open(Form::kOperator, text, 1);
    if constexpr (kIs<Close>) builder.Close();
    if constexpr (kIs<OpenGroup>) builder.Descend();
    if constexpr (kIs<CloseGroup>) builder.Ascend();
    if constexpr (kIs<Foreign>) Unsupported("the operator", text);
  }
};

}  // namespace grammar
}  // namespace

Result<Selector> Selector::Compile(std::string_view text) {
  if (text.size() > kLongestSelector) {
    return Fail(fmt::format("it is longer than {} bytes", kLongestSelector));
  }
  tao::pegtl::memory_input input(text.data(), text.size(), "");
  Builder builder;
  try {
    tao::pegtl::parse<grammar::Whole, grammar::Build>(input, builder);
  } catch (const Refusal& refusal) {
    return Fail(refusal.why);
  } catch (const tao::pegtl::parse_error& error) {
    const std::size_t place = error.positions().front().byte;
    return Fail(
        fmt::format("it cannot be read from byte {} on: {:?}", place, text.substr(place, 20)));
  }
  Selector selector;
  selector.root_ = std::make_shared<const Expression>(builder.Finish());
  return selector;
}

}  // namespace berth::cel
