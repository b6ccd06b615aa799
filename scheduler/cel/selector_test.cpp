#include "scheduler/cel/selector.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace berth::cel {
namespace {

using testing::HasSubstr;

// "true", "false" or the error. A and C stand for the GPU's attributes and capacity.
std::string Verdict(std::string text) {
  for (const auto& [letter, map] : {std::pair{"A.", "attributes"}, {"C.", "capacity"}}) {
    for (std::size_t at = 0; (at = text.find(letter)) != text.npos;) {
      text.replace(at, 2, std::string("device.") + map + "['gpu.com'].");
    }
  }
  const Device gpu{.name = "gpu-0",
                   .attributes = {{"gpu.com/name", "NVIDIA H100"},
                                  {"gpu.com/index", std::int64_t{3}},
                                  {"gpu.com/healthy", true},
                                  {"gpu.com/version", OpaqueValue{"1.2.3"}}},
                   .capacity = {{"gpu.com/memory", Quantity::Whole(80LL << 30)}}};
  const auto verdict = Selector::Compile(text).and_then(
      [&](const Selector& selector) { return selector.Matches("gpu.com", gpu); });
  return !verdict ? verdict.error() : *verdict ? "true" : "false";
}

TEST(Selector, EvaluatesWhatRealClassesAndClaimsSay) {
  for (const std::string text : {"device.driver == 'gpu.com' && A.index == 3",
                                 R"(device.driver != "nic.com")",
                                 "device.attributes[\"gpu.com\"]['name'].contains('H100')",
                                 "A.healthy",
                                 "A.index in [1, 3,]",
                                 "A.index >= 3 && A.index <= 3 && A.index > -1 && A.index < 4",
                                 "has(A.name) && !has(A.colour)",
                                 "'name' in device.attributes['gpu.com']",
                                 "!has(device.attributes['other.com'].name)",
                                 "A.name.lowerAscii().matches('^.*h100.*$')",
                                 R"(A.name.matches(r'H\d+'))",
                                 "A.name.startsWith('NV') && A.name.endsWith('00')",
                                 "C.memory.compareTo(quantity('80Gi')) == 0",
                                 "C.memory.isGreaterThan(quantity('80G'))",
                                 "C.memory.isLessThan(quantity('1Ti'))",
                                 "C.memory == quantity('81920Mi')",
                                 "A.index != '3'",
                                 "true || false && false",
                                 "'a' < 'b'",
                                 "\n  A.index==3 // The fourth.\n"}) {
    EXPECT_EQ(Verdict(text), "true") << text;
    EXPECT_EQ(Verdict("!(" + text + ")"), "false") << text;
  }
}

TEST(Selector, AnErrorCountsUnlessAnotherOperandDecides) {
  EXPECT_EQ(Verdict("A.colour == 'red' && false"), "false");
  EXPECT_EQ(Verdict("A.colour == 'red' || true"), "true");
  EXPECT_THAT(Verdict("A.colour == 'red' && true"), HasSubstr("no such key: \"colour\""));
  EXPECT_THAT(Verdict("A.index < 'a'"), HasSubstr("< does not take values of these types"));
  EXPECT_THAT(Verdict("A.version == '1.2.3'"), HasSubstr("== does not take"));
  EXPECT_THAT(Verdict("A.index"), HasSubstr("neither true nor false"));
}

TEST(Selector, RefusesTheRestByName) {
  const std::pair<const char*, const char*> cases[] = {
      {"A.version.isGreaterThan(semver('1.0.0'))", "\"semver\""},
      {"[1].exists(x, x == 1)", "\"exists\""},
      {"cel.bind(a, 1, a == 1)", "\"cel\""},
      {"A.index % 2 == 0", "\"%\""},
      {"A.healthy ? true : false", "\"?\""},
      {"A.index > 1.5", "\"1.5\""},
      {"device.allowMultipleAllocations", "\"allowMultipleAllocations\""},
      {"A.name.matches(device.driver)", "literal pattern"},
      {"A.name.matches('(')", "is invalid"},
      {"A.name.contains()", "number of arguments"},
      {"device.driver = 'a'", "from byte 14"},
      {"", "from byte 0"}};
  for (const auto& [text, words] : cases) EXPECT_THAT(Verdict(text), HasSubstr(words)) << text;
}

TEST(Selector, HasLimitsOnSizeAndDepth) {
  const auto repeat = [](const std::string& part, int times) {
    std::string text;
    while (times-- > 0) text += part;
    return text;
  };
  EXPECT_EQ(Verdict(repeat("false || ", 1000) + "true"), "true");
  EXPECT_THAT(Verdict(repeat("false || ", 2000) + "true"), HasSubstr("longer than 10240"));
  for (const char* part : {"(", "[", "!", "has(", "true == "}) {
    EXPECT_THAT(Verdict(repeat(part, 1000) + "true"), HasSubstr("deeper than 32")) << part;
  }
  EXPECT_THAT(Verdict("''" + repeat(".lowerAscii()", 700)), HasSubstr("deeper than 32"));
  EXPECT_THAT(Verdict(repeat("''.matches('a') || ", 9) + "true"), HasSubstr("more than 8"));
  EXPECT_THAT(Verdict("''.matches('" + repeat("\\\\pL{999}", 9) + "')"), HasSubstr("too large"));
}

// A random condition, and whether it holds.
std::pair<std::string, bool> AnyCondition(int depth) {
  const int number = *rc::gen::inRange(0, 7);
  if (depth == 0) return {"A.index < " + std::to_string(number), 3 < number};
  const auto [a, a_holds] = AnyCondition(depth - 1);
  const auto [b, b_holds] = AnyCondition(depth - 1);
  if (number % 3 == 0) return {"!(" + a + ")", !a_holds};
  if (number % 3 == 1) return {"(" + a + ") && (" + b + ")", a_holds && b_holds};
  return {a + " || " + b, a_holds || b_holds};
}

TEST(Selector, AgreesWithTheLogicThatMadeIt) {
  EXPECT_TRUE(rc::check([] {
    const auto [text, holds] = AnyCondition(4);
    RC_ASSERT(Verdict(text) == (holds ? "true" : "false"));
  }));
}

}  // namespace
}  // namespace berth::cel
