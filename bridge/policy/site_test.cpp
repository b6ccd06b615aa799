// A pod's request, as its owners, its parent and the site shape it.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

#include "bridge/kube/codec.h"
#include "bridge/policy/settings.h"
#include "bridge/policy/time_limit.h"

namespace berth {
namespace {

using testing::HasSubstr;

constexpr const char* kSiteConfig = R"(
defaultRequests: {cpu: 1, memory: 100Mi}
profileConfig:
  open: {defaultAnnotations: {sunk.coreweave.com/timeout: 10, sunk.coreweave.com/qos: low}}
  limited:
    allow: {userIds: [2001], groupIds: [100], accounts: [Lab], qos: [normal], partitions: [a], reservations: []}
    defaultAnnotations: {sunk.coreweave.com/account: lab, sunk.coreweave.com/partition: a}
  sandbox:
    pod:
      spec:
        runtimeClassName: gvisor
        priorityClassName: low
        nodeSelector: {pool: sandboxes}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: cores, operator: Gt, values: [8]}]}]
)";

class SitePlan : public testing::Test {
 protected:
  Result<JobRequest> Ask(const StringMap& settings = {}, const std::string& profile = "",
                         const std::string& spec = "{}") {
    pod_ = kube::DecodePod({{"spec", nlohmann::json::parse(spec)}});
    pod_.grace_period = Seconds(20);
    pod_.labels[std::string(names::kProfile)] = profile;
    for (const auto& [name, value] : settings)
      pod_.annotations.emplace(KeyOf(SettingNamed(name).value()), value);
    return PlanPlaceholder(config_, pod_, around_).map([](const Plan& plan) {
      return plan.request;
    });
  }

  static std::optional<PosixIds> Directory(const PosixName& name) {
    if (name.is_group)
      return name.text == "domain users" ? std::optional(PosixIds{513}) : std::nullopt;
    if (name.text == "0") return PosixIds{0, 0, {513}};
    return name.text == "alice" ? std::optional(PosixIds{2001, 100}) : std::nullopt;
  }

  const std::vector<SlurmPartition> partitions_{{"a", 120, 30}, {"b"}};
  Config config_ = ParseConfig({{"config", kSiteConfig}}).value();
  Pod pod_;
  const Namespace ns_{
      "", {}, {{"berth.slurm/users", "root,*"}, {"berth.slurm/default-user", "root"}}};
  Surroundings around_{
      .default_partition = "a", .partitions = partitions_, .ns = &ns_, .look_up = Directory};
};

TEST_F(SitePlan, WhiteSpaceAroundAValueIsIgnored) {
  const JobRequest clean = Ask({{"partition", "a,b"}, {"user-id", "7"}, {"timeout", "2h"}}).value();
  EXPECT_EQ(
      Ask({{"partition", "a,b\n"}, {"user-id", "\t7\r\n"}, {"timeout", " 2h\n"}, {"qos", "\n"}}),
      clean);
  EXPECT_THAT(Ask({{"partition", "a\nb"}}).error(), HasSubstr("line break"));
}

TEST_F(SitePlan, ValuesThatWouldOverflowInSlurmAreRefused) {
  for (const auto& [name, value] : StringMap{{"timeout", "4294967293"},
                                             {"timelimit", "9999w"},
                                             {"licenses", "solver:4294967297"},
                                             {"constraints", "[a*65537]"},
                                             {"gres", "shard:999999999G"}}) {
    EXPECT_THAT(Ask({{name, value}}).error(), HasSubstr("at most")) << name;
  }
}

TEST(TimeLimits, TakeUnits) {
  for (const auto& [text, minutes] : std::map<std::string, std::uint32_t>{{"90m", 90},
                                                                          {"2h", 120},
                                                                          {"1h30m", 90},
                                                                          {"1.5h", 90},
                                                                          {"61s", 2},
                                                                          {"1d", 1440},
                                                                          {"1w", 10080},
                                                                          {"9999999", 9999999}}) {
    EXPECT_EQ(ParseTimeLimit(text), minutes) << text;
  }
  for (const char* text : {"h", "2x", "1h30", "-2h", "1e9h", "2M"})
    EXPECT_FALSE(ParseTimeLimit(text)) << text;
}

RC_GTEST_PROP(TimeLimits, NoneThatIsTakenOverflows, ()) {
  const auto text =
      *rc::gen::container<std::string>(rc::gen::elementOf(std::string("09999-:.hdw")));
  const auto minutes = ParseTimeLimit(text);
  if (minutes)
    RC_ASSERT(*minutes == kUnlimitedMinutes || (*minutes > 0 && *minutes <= kMostMinutes));
}

TEST_F(SitePlan, ADeadlineImpliesALimitThatThePartitionAllows) {
  const std::string hour = R"({"activeDeadlineSeconds": 3600})";
  const std::string day = R"({"activeDeadlineSeconds": 86400})";
  EXPECT_EQ(Ask({}, "", hour)->implied_minutes, 61U);
  EXPECT_EQ(Ask({{"timeout", "5"}}, "", hour)->implied_minutes, std::nullopt);
  EXPECT_EQ(Ask({}, "", day)->implied_minutes, std::nullopt);
  EXPECT_EQ(Ask({{"partition", "b"}}, "", day)->implied_minutes, 1441U);
  EXPECT_EQ(
      Ask({{"partition", "b"}}, "", R"({"activeDeadlineSeconds": 99999999999})")->implied_minutes,
      std::nullopt);
  around_.owners = {{"Job", {}, Seconds(600)}};
  EXPECT_EQ(Ask()->implied_minutes, 11U);
}

TEST_F(SitePlan, ASandboxTakesItsParentsQosReservationAndTimeBeforeAnyDefault) {
  Job parent{.id = {5},
             .user_id = 2001,
             .group_id = 100,
             .account = "lab",
             .partition = "a",
             .qos = "High",
             .reservation = "r",
             .end = around_.now + Seconds(5999)};
  around_.parent = &parent;
  const JobRequest request = Ask({{"parent-job", "5"}}, "open").value();
  EXPECT_EQ(request.qos + " " + request.reservation, "high r");
  EXPECT_EQ(request.time_limit_minutes, std::nullopt);
  EXPECT_EQ(request.implied_minutes, 100U);
  EXPECT_EQ(Ask({{"parent-job", "5"}, {"qos", "own"}})->qos, "own");
  const JobRequest limited = Ask({{"parent-job", "5"}}, "limited").value();
  EXPECT_EQ(limited.qos + limited.reservation, "normal");
  parent.end.reset();
  EXPECT_EQ(Ask({{"parent-job", "5"}})->implied_minutes, 120U);
  parent.partition = "b";
  EXPECT_EQ(Ask({{"parent-job", "5"}})->implied_minutes, kUnlimitedMinutes);
}

TEST_F(SitePlan, DefaultsApplyWhenTheContainersAskForNothing) {
  const auto size = [&](const std::string& spec) {
    const JobRequest request = Ask({}, "", spec).value();
    return std::pair<int, int>(request.cpus, request.memory_mib);
  };
  const std::string asks = R"("resources": {"requests": {"cpu": "100m", "memory": "10Mi"}})";
  EXPECT_EQ(size(R"({"overhead": {"cpu": "250m", "memory": "120Mi"}, "containers": [{}]})"),
            std::pair(2, 220));
  EXPECT_EQ(size(R"({"initContainers": [{"restartPolicy": "Always", )" + asks + "}]}"),
            std::pair(2, 110));
  EXPECT_EQ(size(R"({"initContainers": [{)" + asks + "}]}"), std::pair(1, 100));
  EXPECT_EQ(size(R"({"containers": [{}, {)" + asks + "}]}"), std::pair(1, 10));
  EXPECT_EQ(size("{" + asks + "}"), std::pair(1, 10));
}

TEST_F(SitePlan, PolicyJudgesTheNumberOfANamedUser) {
  EXPECT_EQ(Ask({{"user-id", "alice"}}, "limited")->group_id, 100U);
  EXPECT_EQ(Ask({{"group-id", "domain users"}})->group_id, 513U);
  EXPECT_THAT(Ask({{"user-id", "root"}}, "limited").error(),
              HasSubstr("\"root\", which profile limited does not allow"));
  EXPECT_THAT(Ask({{"user-id", "bob"}}).error(), HasSubstr("knows no such user"));
  around_.look_up = nullptr;
  EXPECT_FALSE(Ask({{"user-id", "alice"}}));
  around_.at_admission = true;
  EXPECT_TRUE(Ask({{"user-id", "bob"}}, "limited"));
}

TEST_F(SitePlan, TheNearestOwnerWins) {
  around_.owners = {
      {"Job", {{"sunk.coreweave.com/qos", "near"}}},
      {"JobSet", {{"slurmjob.slinky.slurm.net/qos", "far"}, {"sunk.coreweave.com/user-id", "9"}}}};
  EXPECT_EQ(Ask()->qos, "near");
  EXPECT_THAT(Ask({}, "limited").error(), HasSubstr("the JobSet's annotation"));
}

TEST_F(SitePlan, AGrantIsHeldToTheSameLists) {
  ASSERT_TRUE(Ask({{"user-id", "alice"}}, "limited"));
  const auto judge = [&](const Job& job) { return JudgeGranted(config_, pod_, nullptr, job); };
  EXPECT_TRUE(judge({.account = "LAB", .partition = "b,a", .qos = "normal"}));
  EXPECT_THAT(judge({.account = "x", .partition = "b", .qos = "y", .reservation = "z"}).error(),
              testing::ContainsRegex("partition.*account.*qos.*reservation"));
}

TEST_F(SitePlan, APodThatLacksAPinOfItsSpecIsRefused) {
  EXPECT_THAT(
      Ask({}, "sandbox").error(),
      testing::ContainsRegex("runtimeClassName.*priorityClassName.*nodeSelector.*affinity"));
  EXPECT_TRUE(Ask(
      {}, "sandbox",
      R"({"runtimeClassName": "gvisor", "priorityClassName": "low", "nodeSelector": {"pool": "sandboxes", "a": "b"},
    "affinity": )" +
          config_.profiles["sandbox"].affinity + "}"));
  EXPECT_EQ(ParseConfig({{"again", FormatConfig(config_)}})->profiles, config_.profiles);
  EXPECT_THAT(
      ParseConfig({{"f", "profileConfig: {p: {pod: {spec: {affinity: {nodeAfinity: {}}}}}}"}})
          .error(),
      HasSubstr("nearest valid key is \"nodeAffinity\""));
}

}  // namespace
}  // namespace berth
