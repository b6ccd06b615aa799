#include "issuer/proof/statement.h"

#include <gtest/gtest.h>

#include <random>

namespace berth::issuer {
namespace {

const Statement kSaid{std::string(kTokenRequest), "digest", Time(Seconds(1'700'000'000)), "n",
                      JobId{7}};

TEST(Statements, AreGoodForOnePurposeAndOneCertificate) {
  EXPECT_EQ(ReadStatement(FormatStatement(kSaid), kTokenRequest, "digest"), kSaid);
  EXPECT_FALSE(ReadStatement(FormatStatement(kSaid), kGreeting, "digest"));
  EXPECT_FALSE(ReadStatement(FormatStatement(kSaid), kTokenRequest, "other"));
}

TEST(Statements, ADamagedOneIsRefusedOrStillForThatPurpose) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text = FormatStatement(kSaid);
    text.replace(random() % text.size(), random() % 3, random() % 12, static_cast<char>(random()));
    const Statement read = ReadStatement(text, kTokenRequest, "digest").value_or(kSaid);
    EXPECT_EQ(read.purpose + read.certificate, kSaid.purpose + kSaid.certificate);
  }
}

}  // namespace
}  // namespace berth::issuer
