#include "bridge/protocol/hold_path.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace berth {
namespace {

TEST(HoldPath, OnlyTheGuardsFormIsTaken) {
  const auto path = ParseHoldPath("/v1/hold/gang-0a/42");
  ASSERT_TRUE(path);
  EXPECT_EQ(path->key.value, "gang-0a");
  EXPECT_EQ(path->job.value, 42U);
  const std::string long_key(65, 'a');
  for (const std::string& rest : std::vector<std::string>{
           "", "a", "a/", "/1", "a/0", "a/-1", "a/1/", "A/1", "a/4294967296", long_key + "/1"}) {
    EXPECT_FALSE(ParseHoldPath("/v1/hold/" + rest)) << rest;
  }
}

TEST(HoldPath, WhatIsTakenIsWhatWasSent) {
  EXPECT_TRUE(rc::check([] {
    const auto rest = *rc::gen::scale(
        0.1, rc::gen::container<std::string>(rc::gen::elementOf(std::string("a-19//.% "))));
    const auto path = ParseHoldPath("/v1/hold/" + rest);
    if (path) RC_ASSERT(path->key.value + "/" + std::to_string(path->job.value) == rest);
  }));
}

TEST(HoldQuery, HasOnlyWhatANodeCanHaveSent) {
  const HoldQuery sent = ParseHoldQuery("nonce=0a&started=gpu-1.x&proof=ff");
  EXPECT_EQ(sent.nonce + " " + sent.started_on + " " + sent.proof, "0a gpu-1.x ff");
  EXPECT_TRUE(rc::check([] {
    std::string query;
    for (const std::string& piece :
         *rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
             "nonce=", "started=", "proof=", "&", "a1", " ", "%0a"))) {
      query += piece;
    }
    const auto [nonce, node, proof] = ParseHoldQuery(query);
    RC_ASSERT((nonce + node + proof).find_first_not_of("a1") == std::string::npos);
  }));
}

}  // namespace
}  // namespace berth
