// Every route by which a user or a group can reach a job.

#include "bridge/policy/access.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "bridge/policy/text.h"

namespace berth {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kAccessConfig = R"(
namespaceUsers:
  user-NAME: NAME
  user-ops: [root, bob]
  sandbox-*: "*"
  sandbox-closed-*: []
profileConfig:
  as-bob: {pod: {metadata: {annotations: {sunk.coreweave.com/user-id: bob}}}}
  bob-by-default: {defaultAnnotations: {sunk.coreweave.com/user-id: 2002}}
  wide: {allow: {userIds: 0-9999, groupIds: [2001, 100, 500]}}
  in-wheel: {pod: {metadata: {annotations: {sunk.coreweave.com/group-id: wheel}}}}
  no-users: {allow: {partitions: [all]}}
)";

std::optional<PosixIds> SiteDirectory(const PosixName& name) {
  const std::map<std::string, PosixIds> users{{"root", {0, 0}},
                                              {"toor", {0, 0}},
                                              {"slurm", {401, 401}},
                                              {"alice", {2001, 100, {100, 200}}},
                                              {"bob", {2002, 2002}}};
  if (name.is_group) return name.text == "wheel" ? std::optional(PosixIds{10}) : std::nullopt;
  for (const auto& [login, ids] : users) {
    if (name.text == login || name.text == std::to_string(ids.id)) return ids;
  }
  return std::nullopt;
}

class AccessTest : public testing::Test {
 protected:
  // UID:GID, or the refusal.
  std::string Who(const StringMap& settings = {}) {
    const auto plan = Try(settings);
    return plan ? fmt::format("{}:{}", plan->request.user_id, plan->request.group_id)
                : plan.error();
  }
  std::string As(const std::string& user) { return Who({{"user-id", user}}); }

  Result<Plan> Try(const StringMap& settings = {}) {
    pod_.ns = ns_.name;
    pod_.annotations.clear();
    for (const auto& [name, value] : settings) {
      pod_.annotations.emplace(KeyOf(SettingNamed(name).value()), value);
    }
    return PlanPlaceholder(config_, pod_, around_);
  }

  void Allow(const std::string& users) { ns_.annotations["berth.slurm/users"] = users; }
  void Impose(const std::string& profile) { ns_.labels["berth.slurm/profile"] = profile; }
  void Choose(const std::string& profile) { pod_.labels["berth.slurm/profile"] = profile; }

  const Config config_ = ParseConfig({{"config", kAccessConfig}}).value();
  Namespace ns_{"team"};
  Pod pod_{.grace_period = Seconds(1), .requests = {{"cpu", {1}}, {"memory", {1}}}};
  Surroundings around_{
      .default_partition = "all", .ns = &ns_, .slurm_user_id = 401, .look_up = SiteDirectory};
};

const auto kNotAllowed = HasSubstr("whom namespace");
const auto kNobody = HasSubstr("kubectl annotate namespace team berth.slurm/users=USER");

TEST_F(AccessTest, ANamespaceHasNobodyUntilItIsGivenSomebody) {
  for (const char* user : {"", "0", "alice"}) EXPECT_THAT(As(user), kNobody);
  ns_.annotations = {{"berth.slurm/default-user", "alice"}, {"berth.slurm/users", " "}};
  EXPECT_THAT(Who(), kNobody);
  around_.ns = nullptr;
  EXPECT_THAT(Who(), kNobody);
}

TEST_F(AccessTest, ALoneUserIsTheDefaultByNameOrByNumber) {
  for (const char* users : {"alice", "2001", " alice,\n", "alice, alice"}) {
    Allow(users);
    for (const char* user : {"", "alice", "2001"}) EXPECT_EQ(As(user), "2001:100") << users;
    for (const char* user : {"0", "root", "bob", "2002"}) EXPECT_THAT(As(user), kNotAllowed);
  }
}

TEST_F(AccessTest, AmongSeveralUsersAPodOrTheNamespaceMustChoose) {
  Allow("alice,3000-3999");
  EXPECT_THAT(Who(), HasSubstr("kubectl annotate namespace team berth.slurm/default-user=USER"));
  EXPECT_EQ(As("3500"), "3500:3500");
  ns_.annotations["berth.slurm/default-user"] = "alice";
  EXPECT_EQ(Who(), "2001:100");
  ns_.annotations["berth.slurm/default-user"] = "bob";
  EXPECT_THAT(Who(), kNotAllowed);
}

TEST_F(AccessTest, RootAndSlurmUserMustBeNamed) {
  for (const char* users : {"*", "0-9999"}) {
    Allow(users);
    EXPECT_EQ(As("bob"), "2002:2002");
    for (const char* user : {"0", "00", "root", "toor", "401", "slurm"}) {
      EXPECT_THAT(As(user), kNotAllowed) << users << " " << user;
    }
  }
  Allow("*,root,slurm");
  EXPECT_EQ(As("0"), "0:0");
  EXPECT_EQ(As("401"), "401:401");
}

TEST_F(AccessTest, OneRuleServesManyNamespaces) {
  for (const auto& [name, who] :
       {std::pair("user-alice", "2001:100"), {"user-2002", "2002:2002"}}) {
    ns_.name = name;
    EXPECT_EQ(Who(), who);
    EXPECT_THAT(As("3000"), kNotAllowed);
  }
  ns_.name = "sandbox-17";
  EXPECT_EQ(As("3000"), "3000:3000");
  EXPECT_THAT(As("0"), kNotAllowed);
}

TEST_F(AccessTest, ANamespacesNameCannotMakeItRootOrARange) {
  for (const char* name : {"user-root", "user-toor", "user-0", "user-slurm", "user-401"}) {
    ns_.name = name;
    EXPECT_THAT(Who(), kNotAllowed) << name;
  }
  ns_.name = "user-2000-2999";
  EXPECT_THAT(As("2001"), HasSubstr("has no Slurm user"));
}

TEST_F(AccessTest, TheAnnotationComesFirstThenTheClosestRuleThenTheImposedProfile) {
  Impose("wide");
  EXPECT_EQ(As("alice"), "2001:100");
  EXPECT_THAT(As("0"), kNotAllowed);
  ns_.name = "user-bob";
  EXPECT_THAT(As("alice"), kNotAllowed);
  ns_.name = "sandbox-closed-1";
  EXPECT_THAT(As("alice"), HasSubstr("has no Slurm user"));
  ns_ = {"user-ops"};
  EXPECT_EQ(As("root"), "0:0");
  Allow("alice");
  EXPECT_THAT(As("root"), kNotAllowed);
}

TEST_F(AccessTest, AnImposedProfileGivesItsUsersAndAChosenOneGivesNone) {
  for (const char* profile : {"as-bob", "bob-by-default"}) {
    ns_ = {"team"};
    Choose(profile);
    EXPECT_THAT(Who(), kNobody);
    Allow("alice");
    EXPECT_THAT(Who(), kNotAllowed);
    ns_ = {"team"};
    Impose(profile);
    EXPECT_EQ(Who(), "2002:2002");
  }
  EXPECT_THAT(As("alice"), kNotAllowed);
  Impose("no-users");
  EXPECT_THAT(Who(), kNobody);
}

TEST_F(AccessTest, SlinkysSpellingAndAnOwnersAnnotationAreJudgedToo) {
  Allow("alice");
  for (const char* prefix : {"sunk.coreweave.com/", "slurmjob.slinky.slurm.net/"}) {
    around_.owners = {{"Deployment", {{prefix + std::string("user-id"), "bob"}}}};
    EXPECT_THAT(Who(), kNotAllowed);
    around_.owners = {{"Deployment", {{prefix + std::string("group-id"), "0"}}}};
    EXPECT_THAT(Who(), HasSubstr("not a group of user 2001"));
  }
}

TEST_F(AccessTest, AGroupIsTheUsersOwnOrLentByTheImposedProfile) {
  Allow("alice,3000");
  const auto in_group = [&](const char* user, const char* group) {
    return Who({{"user-id", user}, {"group-id", group}});
  };
  EXPECT_EQ(in_group("alice", "200"), "2001:200");
  for (const char* group : {"0", "wheel", "500", "2001"}) {
    EXPECT_THAT(in_group("2001", group), HasSubstr("not a group of user 2001")) << group;
  }
  EXPECT_EQ(in_group("3000", "3000"), "3000:3000");
  EXPECT_THAT(in_group("3000", "100"), HasSubstr("slurm.users"));

  Choose("wide");
  EXPECT_THAT(in_group("alice", "500"), HasSubstr("not a group"));
  Choose("in-wheel");
  EXPECT_THAT(As("alice"), HasSubstr("not a group"));
  Impose("wide");
  EXPECT_EQ(in_group("alice", "500"), "2001:500");
  Impose("in-wheel");
  EXPECT_EQ(As("alice"), "2001:10");
}

TEST_F(AccessTest, AParentsOwnerIsJudgedLikeAUserAndNothingOfAStrangersJobIsTold) {
  const Job parent{.id = {7}, .user_id = 2001, .group_id = 300, .account = "secret", .qos = "vip"};
  around_.parent = &parent;
  Allow("alice");
  EXPECT_EQ(Who(), "2001:300");

  ns_ = {"team"};
  Impose("as-bob");
  EXPECT_THAT(Who(), kNotAllowed);
  EXPECT_THAT(Who(), Not(testing::ContainsRegex("secret|2001|alice")));

  Allow("alice,bob");
  EXPECT_EQ(Who(), "2002:2002");
  EXPECT_EQ(Try()->request.account, "");
  EXPECT_EQ(Try()->request.qos, "");
}

TEST_F(AccessTest, TheNamespacesAccountAndPartitionAreOnlyDefaults) {
  Allow("alice");
  ns_.annotations.insert({{"berth.slurm/account", "Lab"}, {"berth.slurm/partition", "gpu"}});
  EXPECT_EQ(Try()->request.account, "lab");
  EXPECT_EQ(Try()->request.partition, "gpu");
  EXPECT_EQ(Try({{"partition", "cpu"}})->request.partition, "cpu");
  Impose("no-users");
  EXPECT_THAT(Who(), HasSubstr("which profile no-users does not allow"));
}

TEST_F(AccessTest, AtAdmissionOnlyWhatNeedsNoDirectoryIsRefused) {
  around_ = {.ns = &ns_, .at_admission = true};
  EXPECT_THAT(Who(), kNobody);
  Allow("alice");
  for (const char* user : {"", "2001", "2002", "bob"}) EXPECT_TRUE(Try({{"user-id", user}}));
  for (const char* user : {"0", "root"}) EXPECT_THAT(As(user), kNotAllowed);
  Allow("2001");
  EXPECT_THAT(As("2002"), kNotAllowed);
}

TEST_F(AccessTest, AMistypedListAllowsNobodyAndNamesTheMistake) {
  for (const char* entry : {"alice bob", "alice;bob", "2999-2000", "2000 - 2999", "000", "team-*",
                            "[alice]", "'alice'", "-1", "99999999999"}) {
    Allow(fmt::format("bob,{}", entry));
    EXPECT_THAT(As("bob"), testing::AllOf(HasSubstr("annotation berth.slurm/users"),
                                          HasSubstr(text::Quote(entry))));
  }
  Allow(text::Join(std::vector<std::string>(1001, "bob")));
  EXPECT_THAT(As("bob"), HasSubstr("more than 1000 entries"));
}

TEST(NamespaceUsers, AMistakenRuleStopsStartUp) {
  for (const auto& [rules, words] : {std::pair("{team: NAME}", "as in user-NAME"),
                                     {"{Team: alice}", "one part may be * or NAME"},
                                     {"{a-*-*: alice}", "one part may be * or NAME"},
                                     {"{team: alice bob}", "put commas"},
                                     {"[team]", "a map of namespaces to users"}}) {
    const auto config = ParseConfig({{"c.yaml", fmt::format("namespaceUsers: {}", rules)}});
    ASSERT_FALSE(config) << rules;
    EXPECT_THAT(config.error(), HasSubstr(words));
  }
}

TEST_F(AccessTest, WhateverIsWrittenNoUnnamedRootOrSlurmUserGetsAJob) {
  const auto any_of = [](std::vector<std::string> words) { return *rc::gen::elementOf(words); };
  int planned = 0;
  EXPECT_TRUE(rc::check([&] {
    std::string list;
    for (int count = *rc::gen::resize(100, rc::gen::inRange(0, 4)); count > 0; --count) {
      list += any_of({"*", "0-5000", "alice", "2002", "toor", "1-", " ", "\xff"}) +
              any_of({",", ",", ", ", "\n"});
    }
    if (const auto users = ParseUserList(list)) {
      RC_ASSERT(ParseUserList(text::Join(FormatUserList(*users))).value() == *users);
    }
    ns_ = {any_of({"team", "user-root", "user-slurm", "user-alice", "sandbox-1"})};
    Allow(list);
    ns_.annotations["berth.slurm/default-user"] = any_of({"", "0", "slurm", "alice"});
    (*rc::gen::arbitrary<bool>() ? pod_.labels : ns_.labels)["berth.slurm/profile"] = "wide";
    const auto plan = Try({{"user-id", any_of({"", "0", "toor", "401", "alice"})}});
    if (!plan) RC_ASSERT(!text::HasControlCharacter(plan.error()));
    if (!plan) return;
    ++planned;
    RC_ASSERT(plan->request.user_id != 0U && plan->request.user_id != 401U);
  }));
  EXPECT_GT(planned, 0);
}

}  // namespace
}  // namespace berth
