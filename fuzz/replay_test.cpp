#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "fuzz/targets.h"

namespace berth {
namespace {

void Replay(const std::string& name, bool (*target)(std::string_view)) {
  int accepted = 0;
  int refused = 0;
  for (const auto& entry : std::filesystem::directory_iterator("fuzz/corpus/" + name)) {
    std::ostringstream input;
    input << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    EXPECT_NO_THROW(++(target(input.str()) ? accepted : refused)) << entry.path();
  }
  EXPECT_GT(accepted, 0);
  EXPECT_GT(refused, 0);
}

TEST(Corpus, Admission) { Replay("admission", FuzzAdmission); }
TEST(Corpus, Annotations) { Replay("annotations", FuzzAnnotations); }
TEST(Corpus, Config) { Replay("config", FuzzConfig); }
TEST(Corpus, Nri) { Replay("nri", FuzzNri); }
TEST(Corpus, Quantity) { Replay("quantity", FuzzQuantity); }
TEST(Corpus, Selector) { Replay("selector", FuzzSelector); }

}  // namespace
}  // namespace berth
