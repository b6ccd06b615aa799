#include "bridge/protocol/partitions.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace berth {
namespace {

TEST(Overviews, SurviveWriting) {
  EXPECT_TRUE(rc::check([](bool flag, std::uint32_t minutes, std::uint64_t amount) {
    const PartitionsOverview overview{
        flag,
        {{"hidden", !flag},
         {"a", flag, minutes, minutes / 2, Tres{amount, 1, 2}, Tres{3, amount, 4}, amount}}};
    RC_ASSERT(ReadOverview(FormatOverview(overview)) == overview);
  }));
}

TEST(Overviews, AnythingElseIsNone) {
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string(R"({"items":[{"name":1}]})"),
        std::string(R"({"items":[{"name":"a","free":{}}]})"), std::string(60'000, '[')}) {
    EXPECT_FALSE(ReadOverview(text)) << text.substr(0, 40);
  }
  EXPECT_TRUE(
      rc::check([](const std::string& text) { RC_ASSERT(!ReadOverview("{" + text + "[")); }));
}

}  // namespace
}  // namespace berth
