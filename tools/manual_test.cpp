// What can be checked of the manual with no cluster. e2e/manual runs its commands.

#include "e2e/support/manual.h"

#include <gmock/gmock.h>
#include <re2/re2.h>

#include <filesystem>
#include <set>

#include "e2e/support/process.h"

namespace berth::e2e {
namespace {

namespace fs = std::filesystem;

Words FilesUnder(const Words& folders, const std::string& ending = ".md") {
  Words files;
  for (const std::string& folder : folders) {
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file() && entry.path().string().ends_with(ending))
        files.push_back(entry.path());
    }
  }
  return files;
}

Words MatchesIn(const std::string& text, const RE2& pattern) {
  Words matches;
  re2::StringPiece rest(text);
  for (std::string match; RE2::FindAndConsume(&rest, pattern, &match);) matches.push_back(match);
  return matches;
}

std::string ProseOf(const std::string& page) {
  std::string text = ReadFile(page);
  RE2::GlobalReplace(&text, "(?s)```.*?```", "");
  return text;
}

// As GitHub makes them.
std::set<std::string> AnchorsOf(const std::string& page) {
  std::set<std::string> anchors;
  for (std::string heading : MatchesIn(ProseOf(page), "(?m)^#+ (.*)")) {
    RE2::GlobalReplace(&heading, R"([^\w -])", "");
    for (char& c : heading) c = c == ' ' ? '-' : static_cast<char>(std::tolower(c));
    anchors.insert(heading);
  }
  return anchors;
}

bool Leads(const std::string& page, const std::string& link) {
  const std::size_t hash = link.find('#');
  const fs::path target =
      hash == 0 ? fs::path(page) : fs::path(page).parent_path() / link.substr(0, hash);
  return exists(target) && (hash == link.npos || AnchorsOf(target).contains(link.substr(hash + 1)));
}

TEST(ManualText, EveryLinkLeadsToAFileAndAHeading) {
  EXPECT_FALSE(Leads("README.md", "#no-such-heading"));
  EXPECT_FALSE(Leads("README.md", "docs/no-such-page.md"));
  for (const std::string& page :
       Concat(FilesUnder({"docs"}), {"README.md", "CHANGELOG.md", "CONTRIBUTING.md"})) {
    for (const std::string& link : MatchesIn(ProseOf(page), R"(\]\(([^):]+)\))"))
      EXPECT_TRUE(Leads(page, link)) << page << " links to " << link;
  }
}

TEST(ManualText, EveryPageThatTheSourceNamesExists) {
  for (const std::string& file : FilesUnder({"agent", "bridge", "charts", "cli", "e2e", "examples",
                                             "issuer", "launcher", "scheduler", "webhook"},
                                            "")) {
    for (const std::string& link : MatchesIn(ReadFile(file), R"((docs/[\w/-]+\.md(?:#[\w-]+)?))"))
      EXPECT_TRUE(Leads("README.md", link)) << file << " names " << link;
  }
}

TEST(ManualText, TheReadmeListsEveryPage) {
  const std::string readme = ReadFile("README.md");
  for (const std::string& page : FilesUnder({"docs"}))
    EXPECT_TRUE(Contains(readme, "](" + page + ")")) << page;
}

TEST(ManualText, EveryTaskPageIsShortAndHasCommandsThatATestFollows) {
  constexpr std::size_t kWordsInFiveMinutes = 1000;
  const std::string tests = ReadFile("e2e/manual/manual_test.cpp");
  for (const std::string& page : FilesUnder({"docs/use", "docs/operate"})) {
    EXPECT_LE(MatchesIn(ProseOf(page), R"((\S*\w\S*))").size(), kWordsInFiveMinutes) << page;
    EXPECT_TRUE(Contains(tests, "Follow(\"" + page + "\"")) << page;
    const Output parsed = Process({"bash", "-n"}, CodeIn(page, "sh")).Wait();
    EXPECT_EQ(parsed.status, 0) << page << ": " << parsed.err;
  }
}

}  // namespace
}  // namespace berth::e2e
