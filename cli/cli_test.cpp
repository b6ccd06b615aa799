#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "bridge/policy/config.h"
#include "bridge/policy/text.h"
#include "bridge/protocol/reason.h"
#include "cli/explain.h"
#include "cli/log_cursor.h"
#include "cli/output.h"
#include "cli/sandbox.h"

namespace berth::cli {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

PodView Unscheduled(const std::string& message, const std::string& record = "") {
  const json scheduled = {{"type", "PodScheduled"}, {"status", "False"}, {"message", message}};
  const json waited = {{"type", names::kWaited}, {"message", record}};
  return ViewOf({{"status", {{"conditions", {scheduled, waited}}}}});
}

TEST(PodView, ReadsTheSchedulersRecordAndNotItsWords) {
  const std::pair<Reason, const char*> cases[] = {
      {{Cause::kQueued, "", "", "Priority", "a,b", ParseTime("2030-01-02T03:04:05Z")},
       "Queued|7|a,b|Priority|2030-01-02T03:04:05Z|"},
      {{Cause::kQueued, "", "", "ReqNodeNotAvail, (x)", "a"}, "Queued|7|a|ReqNodeNotAvail, (x)||"},
      {{.cause = Cause::kStarting, .nodes = {"n1", "n2"}}, "Starting|7||||n1,n2"},
      {{Cause::kNoSeatInPool, "", "", "Resources", "a"}, "Waiting||a|Resources||"},
      {{Cause::kNoNodeFits}, "Waiting|||||"}};
  const auto view_of = [](const Reason& reason) {
    return Unscheduled("Slurm job 9 is pending (x) in partition y",
                       FormatWaitRecord(reason, {{7}}));
  };
  for (const auto& [reason, expected] : cases) {
    const PodView view = view_of(reason);
    EXPECT_EQ(text::Join({view.state, view.job_id, view.partition, view.reason, view.expected_start,
                          view.node},
                         "|"),
              expected);
    EXPECT_TRUE(view.waiting_helps);
  }
  EXPECT_FALSE(view_of({Cause::kInvalidPod}).waiting_helps);
  EXPECT_THAT(Explain(view_of(cases[0].first)),
              HasSubstr("higher priority are ahead of it.\nSlurm expects to start it by 2030"));
}

TEST(Explain, PromisesNothingThatCannotHappen) {
  const auto explain = [](const std::string& slurm_reason, bool waiting_helps = true) {
    return Explain({.state = "Queued",
                    .reason = slurm_reason,
                    .waiting_helps = waiting_helps,
                    .lacks_time_limit = true});
  };
  for (const char* reason :
       {"QOSMaxGRESPerJob", "AssocMaxCpuPerNode", "PartitionTimeLimit", "QOSMinGRES"}) {
    EXPECT_THAT(explain(reason), testing::EndsWith("Waiting will not start it.\n"));
  }
  for (const char* reason : {"AssocGrpGRES", "QOSMaxGRESPerUser", "MaxCpuPerAccount"}) {
    EXPECT_THAT(explain(reason), HasSubstr("it will never start; otherwise"));
  }
  EXPECT_THAT(explain("Resources", false), testing::Not(HasSubstr("next in line")));
  EXPECT_THAT(explain("ReqNodeNotAvail, Reserved for maintenance"),
              HasSubstr("ends before the reservation begins"));
  EXPECT_THAT(explain("Priority"), HasSubstr("sunk.coreweave.com/timeout"));
}

TEST(PodView, OfAGonePodHasItsEndingInWhateverOrderItsEventsCame) {
  const auto event = [](const std::string& reason, bool is_ending) {
    json labels{{names::kEventJob, "7"}};
    if (is_ending) labels[std::string(names::kEventIsEnding)] = "true";
    return json{{"metadata", {{"labels", labels}}}, {"reason", reason}};
  };
  std::vector<json> events{event("Scheduled", false),
                           event("ReplacedBeforeTimeLimit", true),
                           event("SlurmPodEnded", true),
                           {{"reason", "Killing"}}};
  std::ranges::sort(events, std::less<>());
  do {
    const PodView view = ViewOfGone(events);
    ASSERT_EQ(view.job_id + " " + view.reason, "7 ReplacedBeforeTimeLimit");
  } while (std::next_permutation(events.begin(), events.end()));
  EXPECT_THAT(Explain(ViewOfGone({event("FailedScheduling", false)})),
              HasSubstr("last waited as Slurm job 7"));
}

TEST(PodView, NeverGuessesAnInheritedValue) {
  const Installation installation{.default_partition = "all"};
  json pod = json::parse(
      R"({"metadata": {"ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "controller": true}]}})");
  const StringMap job{{"slurmjob.slinky.slurm.net/user-id", "7"}};
  EXPECT_EQ(ViewOf(pod, &installation).user, "");
  EXPECT_EQ(ViewOf(pod, &installation, std::vector{job}).user, "7");
  EXPECT_EQ(ViewOf(pod, &installation, std::vector{job}).partition, "all");
  pod["metadata"]["annotations"]["berth.slurm/parent-job"] = "5";
  EXPECT_EQ(ViewOf(pod, &installation, std::vector{job}).partition, "");
}

TEST(PodView, KeepsControlCharactersOffTheTerminal) {
  const PodView view = Unscheduled("a\x1b[2J\xc2\x9b\nb \xc2\xa3");
  EXPECT_THAT(Table({"MESSAGE"}).Line({view.message}), HasSubstr("a [2J  b \xc2\xa3"));
  EXPECT_THAT(Explain(view), HasSubstr("a [2J  b"));
}

TEST(Installation, ReadsWhatTheSchedulerPublishes) {
  const Config config = LoadConfig({"fuzz/corpus/config/everything"}).value();
  const Installation one = ReadInstallation("one", {{"profiles", PublishedProfiles(config)}});
  const Profile& published = one.profiles.at("a");
  const Profile& original = config.profiles.at("a");
  EXPECT_EQ(published.egress_modes, original.egress_modes);
  EXPECT_EQ(published.default_requests, original.default_requests);
  EXPECT_EQ(published.grace_period, original.grace_period);
  EXPECT_EQ(published.namespace_name, "n");

  Installation two = one;
  two.ns = "two";
  EXPECT_THAT(ChooseInstallation({one, two}, "a").error(), HasSubstr("--berth-namespace"));
  EXPECT_THAT(ChooseInstallation({}, "a").error(), HasSubstr("cannot read"));
  two.profiles.clear();
  EXPECT_EQ(ChooseInstallation({two, one}, "a").value().ns, "one");
}

TEST(Sandbox, UsersNeverShareANamespace) {
  const Profile profile{.name = "slurm"};
  EXPECT_EQ(UserNamespace(profile, "alice"), "slurm-alice");
  std::set<std::string> seen;
  for (const std::string& user : std::vector<std::string>{
           "a-b", "a.b", "A-b", "a@b", "", std::string(99, 'x') + "1", std::string(99, 'x') + "2",
           UserNamespace(profile, "a.b").substr(6)}) {
    const std::string name = UserNamespace(profile, user);
    EXPECT_TRUE(text::IsDnsLabel(name)) << name;
    EXPECT_TRUE(seen.insert(name).second) << name;
  }
}

TEST(Sandbox, EgressModesBecomePolicies) {
  const Profile profile{
      .egress_modes = {{"open", {"all"}}, {"lan", {"allowlist", {"10.1.0.0/16"}}}}};
  EXPECT_TRUE(SandboxNetworkPolicy("s", profile, "").value().is_null());
  EXPECT_TRUE(SandboxNetworkPolicy("s", profile, "open").value().is_null());
  EXPECT_EQ(SandboxNetworkPolicy("s", profile, "lan").value()["spec"]["egress"][1].dump(),
            R"({"to":[{"ipBlock":{"cidr":"10.1.0.0/16"}}]})");
}

TEST(Sandbox, BadFlagsAreNamed) {
  const std::pair<SandboxFlags, const char*> cases[] = {
      {{.annotations = {"partition"}}, "--annotation is \"partition\": write KEY=VALUE"},
      {{.annotations = {"user-id=-1"}}, "use a name, or a number"},
      {{.environment = {"=x"}}, "--env"},
      {{.memory = "1GB"}, "--memory is \"1GB\""}};
  for (const auto& [flags, why] : cases) {
    EXPECT_THAT(SandboxPod("s", flags, {}, {}).error(), HasSubstr(why));
  }
}

TEST(LogCursor, PassesOnEachByteOnceWhereverReadsBreakOff) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::string> lines;
    std::string expected;
    for (int i = 0, tenths = 0; i < 12; ++i, tenths += static_cast<int>(random() % 2) * 4) {
      const std::string text =
          (random() % 4 ? fmt::format("line {}", i) : "") + (i < 11 ? "\n" : "end");
      lines.push_back(
          fmt::format("2030-01-01T00:00:0{}.{}00000000Z {}", tenths / 10, tenths % 10, text));
      expected += text;
    }
    LogCursor cursor;
    std::string output;
    for (int reads_left = 4; reads_left >= 0; --reads_left) {
      const std::string second = cursor.Resume().substr(0, 19);
      std::string body = second.empty() || random() % 2 ? "" : "tail of a long line\n";
      for (const std::string& line : lines) body += line >= second ? line : "";
      if (reads_left > 0) body.resize(random() % body.size());
      const std::size_t split = random() % (body.size() + 1);
      output += cursor.Take(body.substr(0, split));
      output += cursor.Take(body.substr(split));
    }
    ASSERT_EQ(output, expected) << round;
  }
}

}  // namespace
}  // namespace berth::cli
