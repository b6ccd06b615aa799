#include "bridge/policy/config.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "bridge/policy/reloader.h"

namespace berth {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Effective(const std::string& yaml) {
  const auto config = ParseConfig({{"c.yaml", yaml}});
  return config ? FormatConfig(*config) : config.error();
}

TEST(Config, ReadsEveryKindOfValue) {
  const Config config = LoadConfig({"fuzz/corpus/config/everything"}).value();
  EXPECT_TRUE(config.observe && config.gang_all_jobs && config.nodes.sync_cordon);
  EXPECT_FALSE(config.scheduler.cluster_scope || config.scheduler.orphan_job_sweep.enabled);
  EXPECT_THAT(config.scheduler.names, ElementsAre("x", "y"));
  EXPECT_EQ(config.scheduler.gpu_types.size(), 3U);
  EXPECT_EQ(config.scheduler.poll_interval, Seconds(90));
  EXPECT_EQ(config.scheduler.orphan_job_sweep.interval, Duration(1500));
  EXPECT_EQ(config.placeholder.kind, PlaceholderKind::kBatch);
  EXPECT_THAT(config.placeholder.hold_endpoints, ElementsAre("::1:80", "h:80"));
  EXPECT_EQ(config.slurm.kill_wait, Seconds(40));
  EXPECT_EQ(config.slurm.max_calls_per_second, 1'000'000U);
  EXPECT_THAT(config.tolerations, ElementsAre(Toleration{"a", "Equal", "b", "NoExecute"}));
  const Profile& b = config.profiles.at("b");
  EXPECT_TRUE(b.reject_conflicts && b.pools);
  EXPECT_EQ(b.pool, (PoolLimits{4, Seconds(60)}));
  EXPECT_THAT(*b.allow.user_ids, ElementsAre(IdRange{1, 2}, IdRange{5, 5}));
  EXPECT_EQ(LabelsOf(b),
            (StringMap{{"berth.slurm/profile", "b"}, {"k", "v"}, {"l", "v"}, {"s", "true"}}));
}

TEST(Config, ThePoolKeyAloneTurnsPoolingOnAndALaterFileCanTurnItOff) {
  const auto pools = [](const std::string& first, const std::string& second) {
    const std::string profile = "profileConfig:\n  p:\n    ";
    return ParseConfig({{"a", profile + first}, {"b", profile + second}})
        .value()
        .profiles.at("p")
        .pools;
  };
  for (const char* on : {"pool:", "pool: {}", "pool: true", "pool: {maxCpus: 2}"}) {
    EXPECT_TRUE(pools("tags: []", on)) << on;
    EXPECT_FALSE(pools(on, "pool: false")) << on;
  }
}

TEST(Config, ReadsWhatPeopleTypeLikeACleanFile) {
  const std::string clean = Effective(R"(
scheduler: {orphanJobSweep: {dryRun: true}, terminationOffset: 6s}
profileConfig:
  p:
    allow: {userIds: ["1000000", "2-3"]}
    defaultAnnotations: {sunk.coreweave.com/exclusive: "true", sunk.coreweave.com/user-id: "2"}
)");
  ASSERT_THAT(clean, HasSubstr("userIds: [1000000, 2-3]"));
  const std::string loose = R"(---
x-ids: &ids [1e+06, "2 - 3,"]
base: &base
  defaultAnnotations:
    sunk.coreweave.com/exclusive: true  # a comment
    sunk.coreweave.com/user-id: 2
  onConflict: reject
placeholder:
scheduler:
  terminationOffset: 6
  orphanJobSweep: {dryRun: "Yes"}
profileConfig:
  p:
    onConflict: Override
    <<: *base
    allow:
      userIds: *ids
---
)";
  const auto with = [&](const std::string& line_end, const std::string& padding = "") {
    std::string text;
    for (const char c : loose) text += (c == '\n' ? line_end : std::string(1, c)) + padding;
    return text;
  };
  EXPECT_EQ(Effective(loose), clean);
  EXPECT_EQ(Effective("\xef\xbb\xbf" + with("\r\n")), clean);
  EXPECT_EQ(Effective(with("\r")), clean);
  EXPECT_EQ(Effective("\xff\xfe" + with("\n", std::string(1, '\0'))), clean);
  EXPECT_EQ(Effective("# nothing\n"), FormatConfig(Config()));
}

TEST(Config, LaterFilesMergeOverEarlierOnesAndKeepTheirOwnLines) {
  const ConfigFile first{"1.yaml", "scheduler: {name: [a, b], pollInterval: 3s}\nmode: observe"};
  const Config merged = ParseConfig({first, {"2.yaml", "scheduler: {name: c}\nmode:"}}).value();
  EXPECT_THAT(merged.scheduler.names, ElementsAre("c"));
  EXPECT_EQ(merged.scheduler.poll_interval, Seconds(3));
  EXPECT_FALSE(merged.observe);
  EXPECT_THAT(ParseConfig({first, {"2.yaml", "\nscheduler:\n  name: A"}}).error(),
              HasSubstr("2.yaml:3"));
}

TEST(Config, MistakesGetTheFileTheLineAndTheFix) {
  const std::string profile = "profileConfig:\n  p:\n    ";
  const std::string pins = profile + "pod: {metadata: {annotations: ";
  std::string bomb = "x-0: &0 [a, a, a, a]\n";
  for (int i = 1; i < 20; ++i) {
    const std::string alias = "*" + std::to_string(i - 1) + " , ";
    bomb += "x-" + std::to_string(i) + ": &" + std::to_string(i) + " [" + alias + alias + alias +
            "a]\n";
  }
  const std::pair<std::string, const char*> cases[] = {
      {"\nschedular: {}",
       "c.yaml:2: unknown key \"schedular\"; the nearest valid key is \"scheduler\""},
      {"pollInterval: 1s", "or it belongs at scheduler.pollInterval"},
      {"scheduler: {profileConfig: {}}", "or it belongs at the top level"},
      {profile + "userIds: [1]", "belongs at profileConfig.<profile>.allow.userIds"},
      {profile + "alow: &a {userIds: [1]}", "c.yaml:3: profileConfig.p: unknown key \"alow\""},
      {"profileconfig: &a {p: {}}", "the nearest valid key is \"profileConfig\""},
      {"scheduler:\n  pollInterval: [1]", "c.yaml:2: scheduler.pollInterval: expected a duration"},
      {"scheduler: {pollInterval: 0}", "above 0"},
      {"scheduler: {terminationOffset: 1.5s}", "whole seconds"},
      {"scheduler: on", "expected a map with keys from name, scope"},
      {"scheduler: {name: default-scheduler}", "kube-scheduler's name"},
      {"nodes: {syncCordon: maybe}", "expected true or false, found \"maybe\""},
      {"placeholder: {kind: both}", "one of auto, allocation, batch"},
      {"placeholder: {holdUrl: 'http://h/$(x)'}", "http://HOST[:PORT]"},
      {"placeholder: {holdUrl: 'https://h'}", "http://HOST[:PORT]"},
      {"leaderElection: {leaseDuration: 5s}", "must exceed renewDeadline"},
      {"partitionAllowlist: a b", "no spaces"},
      {"defaultRequests: {memory: 1GB}", "a quantity such as"},
      {"tolerations: [{operator: Exists, value: a}]", "Exists takes no value"},
      {profile + "allow:\n      userIds:", "write [] to allow none"},
      {profile + "allow: {userIds: [alice]}", "a numeric id"},
      {profile + "allow: {userIds: 9-1}", "rising range"},
      {profile + "allow: {userIds: '2,001'}", "no leading zero"},
      {profile + "denyAnnotations: [priorty]", "\"sunk.coreweave.com/priority\""},
      {profile + "pool: {maxCpus: 0}", "maxCpus"},
      {profile + "pool: {maxCpus: 999999}", "a maxCpus of at most"},
      {profile + "pool: {maxCPU: 4}", "maxCpus"},
      {profile + "pool: sandboxes", "pool"},
      {profile + "namespace: {strategy: static}", "takes a name"},
      {profile + "network: {egress: {default: lan}}", "one of the modes"},
      {pins + "{sunk.coreweave.com/partiton: a}}}", "\"sunk.coreweave.com/partition\""},
      {pins + "{partition: a}}}", "\"sunk.coreweave.com/partition\""},
      {pins + "{sunk.coreweave.com/user-id: -1}}}", "use a name, or a number"},
      {pins + "{sunk.coreweave.com/qos: a, slurmjob.slinky.slurm.net/qos: b}}}", "disagree"},
      {pins + "{sunk.coreweave.com/slurm-job-id: 1}}}", "cannot set"},
      {"mode: observe\nmode: schedule",
       "c.yaml:2: not valid YAML: the key \"mode\" is given twice"},
      {"mode: observe\n---\ninstance: a", "a second document"},
      {"scheduler: {name: [a", "c.yaml:1: not valid YAML"},
      {"nodes:\n  syncCordon: on\n\tmapping: {}", "not tabs"},
      {"mode: observe\ninstance:\xc2\xa0z\nnodes: {}", "no-break space on line 2"},
      {"```yaml\nmode: observe\n```", "Markdown fence"},
      {"- a", "expected a map"},
      {",", "stray comma"},
      {"a: &a [*a]", "refers to the value that holds it"},
      {std::string(5000, '['), "not valid YAML"},
      {bomb, "too large once its aliases are expanded"},
  };
  for (const auto& [yaml, message] : cases)
    EXPECT_THAT(Effective(yaml), HasSubstr(message)) << yaml;
  EXPECT_THAT(LoadConfig({"missing.yaml"}).error(), HasSubstr("missing.yaml: cannot read it"));
  EXPECT_THAT(LoadConfig({"docs"}).error(), HasSubstr("Is a directory"));
}

TEST(Config, EveryKeyIsDocumented) {
  const std::string manual =
      ReadConfigFiles({"docs/reference/configuration.md"}).value()[0].content;
  const std::string printed = FormatConfig(LoadConfig({"fuzz/corpus/config/everything"}).value());
  std::istringstream words(printed);
  for (std::string word; words >> word;) {
    const bool is_key = word.size() > 5 && word.ends_with(':') && std::islower(word[0]) &&
                        word.find('/') == std::string::npos;
    if (!is_key) continue;
    EXPECT_NE(manual.find(word.substr(0, word.size() - 1)), std::string::npos) << word;
  }
}

TEST(ConfigReloader, ReportsAChangeOnceItHasSettled) {
  const std::string path = ::testing::TempDir() + "berth-reload-" + std::to_string(getpid());
  std::ofstream(path) << "instance: a";
  ConfigReloader reloader({path});
  EXPECT_EQ(reloader.Load().value().instance, "a");
  EXPECT_FALSE(reloader.Poll());
  std::ofstream(path) << "";
  EXPECT_FALSE(reloader.Poll());
  std::ofstream(path) << "instance: b";
  EXPECT_FALSE(reloader.Poll());
  EXPECT_EQ(reloader.Poll().value().value().instance, "b");
  EXPECT_FALSE(reloader.Poll());
  std::ofstream(path) << "";
  EXPECT_FALSE(reloader.Poll());
  EXPECT_THAT(reloader.Poll().value().error(), HasSubstr("now empty"));
  std::remove(path.c_str());
  EXPECT_FALSE(reloader.Poll());
  EXPECT_THAT(reloader.Poll().value().error(), HasSubstr("cannot read it"));
}

}  // namespace
}  // namespace berth
