#include "bridge/policy/ordinary_pods.h"

#include <gtest/gtest.h>

namespace berth {
namespace {

std::string RuleUnder(const std::string& config, const std::string& key,
                      Seconds kill_wait = Seconds(30)) {
  const SiteSizes sizes{.by_partition = {{SiteSizes::KeyOf("whole"), {.whole_nodes = true}},
                                         {SiteSizes::KeyOf("cores"), {.counts_memory = false}}}};
  return RulesForOrdinaryPods(ParseConfig({{"config", config}}).value(),
                              {.kill_wait = kill_wait, .default_partition = "all", .sizes = &sizes},
                              {"all", "debug", "whole", "cores"})
      .at(key);
}

TEST(OrdinaryPods, GoOnlyWhereTheyAreAllowedAndGetBothLimits) {
  EXPECT_EQ(RuleUnder("{}", "partitions"), ",all,debug,,");
  EXPECT_EQ(RuleUnder("defaultRequests: {cpu: 1}", "partitions"), ",all,debug,,");
  EXPECT_EQ(RuleUnder("partitionAllowlist: [all]", "partitions"), ",all,,");
  EXPECT_EQ(RuleUnder("partitionAllowlist: [debug]", "partitions"), ",debug,");
}

TEST(OrdinaryPods, DoNotExistWhereTheWebhookWouldDoOtherwise) {
  for (const char* config : {"mode: observe", "confinement: {enabled: false}"}) {
    EXPECT_EQ(RuleUnder(config, "partitions"), ",") << config;
  }
  EXPECT_EQ(RuleUnder("{}", "partitions", Seconds(3)), ",");
}

TEST(OrdinaryPods, HaveTheirGraceLoweredOnlyIfItWouldBeRefused) {
  EXPECT_EQ(RuleUnder("{}", "longestGrace"), "24");
  EXPECT_EQ(RuleUnder("{}", "lowersGrace"), "true");
  EXPECT_EQ(RuleUnder("{}", "lowersGrace", Seconds(60)), "false");
  EXPECT_EQ(RuleUnder("gracePeriod: {overKillWait: shorten}", "lowersGrace"), "false");
}

TEST(OrdinaryPods, MeetTheClosestRuleFirst) {
  EXPECT_EQ(RuleUnder(R"(namespaceUsers: {"*": 1-9, user-NAME: NAME, user-bob: "eve, 7"})",
                      "namespaceUsers"),
            "user-bob=eve,7\nuser-NAME=NAME\n*=1-9");
}

}  // namespace
}  // namespace berth
