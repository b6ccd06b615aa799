#include <gmock/gmock.h>
#include <re2/re2.h>

#include <filesystem>
#include <set>

#include "e2e/support/process.h"

namespace berth::e2e {
namespace {

std::set<std::string> TestsUnder(const Words& folders) {
  static const RE2 declaration(R"(\nTEST(?:_F)?\((\w+),\s+(\w+)\))");
  std::set<std::string> names;
  for (const std::string& folder : folders) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
      if (!file.path().string().ends_with("_test.cpp")) continue;
      const std::string source = ReadFile(file.path());
      re2::StringPiece rest(source);
      for (std::string suite, name; RE2::FindAndConsume(&rest, declaration, &suite, &name);)
        names.insert(suite + "." + name);
    }
  }
  return names;
}

TEST(Twins, EachTestThatIsLeftOutHasOneThatRuns) {
  const auto end_to_end = TestsUnder({"e2e"});
  const auto quick = TestsUnder({"bridge", "cli", "scheduler", "webhook"});
  for (const std::string& line : Split(ReadFile("e2e/twins.txt"), '\n')) {
    if (line.starts_with('#')) continue;
    const Words pair = Split(line, ' ');
    ASSERT_EQ(pair.size(), 2U) << line;
    EXPECT_TRUE(end_to_end.contains(pair[0])) << pair[0];
    EXPECT_TRUE(quick.contains(pair[1])) << pair[1];
  }
}

}  // namespace
}  // namespace berth::e2e
