#include "issuer/gate.h"

#include <gmock/gmock.h>

namespace berth::issuer {
namespace {

using testing::HasSubstr;

class Gates : public testing::Test {
 protected:
  std::string Ask(const Statement& statement, std::uint32_t uid = 2001) {
    const auto job = gate_.Admit({uid, FormatStatement(statement)}, now_);
    return job ? std::to_string(job->value) : job.error().message;
  }

  Statement Fresh() {
    return {std::string(kTokenRequest), "own", now_, std::to_string(++nonces_), JobId{7}};
  }

  Gate gate_{"own"};
  Time now_{Seconds(1'700'000'000)};
  int nonces_ = 0;
};

TEST_F(Gates, ARequestPassesOnceHoweverLateItComesAgain) {
  const Statement request = Fresh();
  EXPECT_EQ(Ask(request), "7");
  for (; now_ <= request.time + Gate::kFreshFor; now_ += Seconds(1)) {
    EXPECT_EQ(Ask(Fresh()), "7");
    EXPECT_THAT(Ask(request), HasSubstr("used before"));
  }
  EXPECT_THAT(Ask(request), HasSubstr("stale"));
}

TEST_F(Gates, OneForAnotherTimeReplicaOrPurposeIsRefused) {
  Statement early = Fresh(), elsewhere = Fresh(), greeting = Fresh();
  early.time += Seconds(1);
  elsewhere.certificate = "other";
  greeting.purpose = kGreeting;
  EXPECT_THAT(Ask(early), HasSubstr("stale"));
  EXPECT_THAT(Ask(elsewhere), HasSubstr("something else"));
  EXPECT_THAT(Ask(greeting), HasSubstr("something else"));
}

TEST_F(Gates, OneUsersFloodStopsNobodyElse) {
  for (int i = 0; i < Gate::kBurst; ++i) ASSERT_EQ(Ask(Fresh()), "7");
  EXPECT_THAT(Ask(Fresh()), HasSubstr("more than 50 tokens a second"));
  EXPECT_EQ(Ask(Fresh(), 2002), "7");
  now_ += Seconds(1);
  EXPECT_EQ(Ask(Fresh()), "7");
}

TEST(Users, AreThoseOfTheListAndNeverRootOrSlurmUser) {
  const Surroundings site{.slurm_user_id = 401, .look_up = [](const PosixName& name) {
                            return name.text == "named" ? std::optional(PosixIds{3000})
                                                        : std::nullopt;
                          }};
  const UserList users = ParseUserList("root,401,named,unknown,2000-2010").value();
  for (const std::uint32_t uid : {2001, 3000}) EXPECT_TRUE(JudgeUser(uid, users, site));
  for (const std::uint32_t uid : {0, 401, 2011}) EXPECT_FALSE(JudgeUser(uid, users, site));
  EXPECT_FALSE(JudgeUser(kIssuerUid, ParseUserList("*").value(), site));
}

}  // namespace
}  // namespace berth::issuer
