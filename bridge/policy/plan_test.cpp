#include "bridge/policy/plan.h"

#include <gmock/gmock.h>

#include "bridge/policy/text.h"

namespace berth {
namespace {

using ::testing::HasSubstr;

constexpr const char* kConfig = R"(
profileConfig:
  pins:
    pod: {metadata: {annotations: {sunk.coreweave.com/partition: box, sunk.coreweave.com/constraints: x}}}
  strict:
    onConflict: reject
    pod: {metadata: {annotations: {sunk.coreweave.com/account: lab, sunk.coreweave.com/timeout: 60}}}
  users: {allow: {userIds: [7, 2000-2999], groupIds: 2000-2999}}
  names:
    allow: {accounts: [Lab], partitions: [a, b], qos: [normal, low], reservations: [r]}
  pools: {pool: {maxCpus: 2}}
  holds: {gracePeriod: {overKillWait: hold, max: 2m}}
  denies:
    denyAnnotations: [priority, constraint, account, example.com/fast]
    defaultAnnotations: {sunk.coreweave.com/account: lab}
    defaultRequests: {cpu: 3, memory: 1Gi}
)";

// From "s/partition=a k/qos=b", where s/, k/ and b/ stand for the three prefixes.
StringMap Annotations(std::string_view pairs) {
  StringMap annotations;
  for (const std::string& pair : text::Split(pairs, " ")) {
    std::string key = pair.substr(0, pair.find('='));
    if (key.starts_with("s/")) key.replace(0, 2, names::kSunkPrefix);
    if (key.starts_with("k/")) key.replace(0, 2, names::kSlinkyPrefix);
    if (key.starts_with("b/")) key.replace(0, 2, names::kBerthPrefix);
    annotations[key] = pair.substr(pair.find('=') + 1);
  }
  return annotations;
}

class PlanTest : public ::testing::Test {
 protected:
  Result<Plan> Try(std::string_view annotations = "", const std::string& profile = "") {
    pod_.annotations = Annotations(annotations);
    pod_.labels[std::string(names::kProfile)] = profile;
    return PlanPlaceholder(config_, pod_, around_);
  }
  JobRequest Request(std::string_view annotations = "", const std::string& profile = "") {
    const auto plan = Try(annotations, profile);
    EXPECT_TRUE(plan) << annotations << ": " << plan.error();
    return plan ? plan->request : JobRequest();
  }
  static JobRequest Confined(JobRequest request) {
    request.confinement = Confinement::kCpuAndMemory;
    return request;
  }
  std::string Refusal(std::string_view annotations = "", const std::string& profile = "") {
    const auto plan = Try(annotations, profile);
    return plan ? "(accepted)" : plan.error();
  }
  std::string Warnings(std::string_view annotations = "", const std::string& profile = "") {
    return text::Join(Try(annotations, profile).value().warnings);
  }

  Config config_ = ParseConfig({{"config", kConfig}}).value();
  Pod pod_{.ns = "ns",
           .name = "pod",
           .grace_period = Seconds(24),
           .requests = {{"cpu", {1001}}, {"memory", Quantity::Whole((64 << 20) + 1)}}};
  Namespace ns_{"ns", {}, {{"berth.slurm/users", "root,*"}, {"berth.slurm/default-user", "root"}}};
  Surroundings around_{.default_partition = "all", .ns = &ns_};
};

TEST_F(PlanTest, APodPoolsByItsOwnWordOrElseItsProfiles) {
  EXPECT_FALSE(Try()->pooling);
  EXPECT_FALSE(Try("b/pool=false", "pools")->pooling);
  EXPECT_EQ(Try("", "pools")->pooling->max_cpus, 2U);
  const Plan plan = Try("b/pool=True s/timeout=10").value();
  EXPECT_EQ(plan.pooling->portion, (Portion{1001, (64 << 20) + 1}));
  EXPECT_EQ(plan.pooling->minutes, 10U);
  EXPECT_EQ(plan.request.name, "ns/pool");
  EXPECT_THAT(Refusal("b/pool=mine"), HasSubstr("use \"true\" or \"false\""));
}

TEST_F(PlanTest, APodThatCannotPoolIsToldWhy) {
  for (const auto& [annotation, why] : {std::pair("s/exclusive=user", "it sets exclusive"),
                                        {"b/gang=true", "it is in a gang"},
                                        {"k/gres=gpu:1", "it has GPUs"},
                                        {"k/licenses=solver", "it asks for licences"},
                                        {"k/cpu-per-task=3", "the pool's maxCpus is 2"}}) {
    EXPECT_FALSE(Try(annotation, "pools").value().pooling) << annotation;
    EXPECT_THAT(Warnings(annotation, "pools"), HasSubstr(why));
  }
}

TEST_F(PlanTest, ABarePodIsRootAndRoundsUp) {
  EXPECT_EQ(Request("s/partition= k/user-id="),
            Confined({.name = "ns/pod", .cpus = 2, .memory_mib = 65}));
}

TEST_F(PlanTest, ReadsSunksDialect) {
  EXPECT_EQ(
      Request("s/partition=a,b s/account=Lab s/qos=q s/reservation=r s/wckey=w s/constraint=x&y "
              "s/prefer=z s/comment=$(c) s/current-working-dir=/d s/required-nodes=n[1-2] "
              "s/excluded-nodes=n3,n4 s/user-id=007 s/priority=9 s/timeout=5 s/segment=2 "
              "s/exclusive=mcs"),
      Confined({.name = "ns/pod",
                .user_id = 7,
                .group_id = 7,
                .partition = "a,b",
                .account = "lab",
                .qos = "q",
                .reservation = "r",
                .wckey = "w",
                .constraints = "x&y",
                .prefer = "z",
                .comment = "$(c)",
                .working_dir = "/d",
                .required_nodes = "n[1-2]",
                .excluded_nodes = "n3,n4",
                .priority = 9,
                .time_limit_minutes = 5,
                .segment = 2,
                .sharing = Sharing::kMcs,
                .cpus = 2,
                .memory_mib = 65}));
}

TEST_F(PlanTest, ReadsSlinkysDialect) {
  around_.look_up = [](const PosixName&) { return PosixIds{7, 7, {8}}; };
  EXPECT_EQ(
      Request("k/partition=a k/account=lab k/qos=q k/reservation=r k/wckey=w k/constraints=x "
              "k/user-id=7 k/group-id=8 k/priority=9 k/timelimit=5 k/exclusive=true k/licenses=l:2 "
              "k/job-name=j k/gres=gres/gpu:h100=2,shard:1K k/cpu-per-task=4 k/mem-per-node=1Gi "
              "k/min-nodes=2 k/max-nodes=3"),
      (JobRequest{.name = "j",
                  .user_id = 7,
                  .group_id = 8,
                  .partition = "a",
                  .account = "lab",
                  .qos = "q",
                  .reservation = "r",
                  .wckey = "w",
                  .constraints = "x",
                  .licenses = "l:2",
                  .priority = 9,
                  .time_limit_minutes = 5,
                  .sharing = Sharing::kNobody,
                  .min_nodes = 2,
                  .max_nodes = 3,
                  .cpus = 4,
                  .memory_mib = 1024,
                  .gpus = 2,
                  .gpu_type = "h100",
                  .other_gres = {"shard:1024"}}));
}

TEST_F(PlanTest, AnnotationsNeverLowerAReservation) {
  pod_.requests["nvidia.com/gpu"] = Quantity::Whole(2);
  EXPECT_EQ(Request("k/cpu-per-task=1 k/mem-per-node=1Mi k/gres=gpu:0"), Request());
}

TEST_F(PlanTest, ReadsTimesAsSbatchDoes) {
  const std::pair<std::string, std::uint32_t> cases[] = {
      {"90", 90},      {"1:30", 2},       {"2:00:00", 120},  {"1-2", 1560},
      {"1-2:3", 1563}, {"1-0:0:1", 1441}, {"0", UINT32_MAX}, {"unlimited", UINT32_MAX}};
  for (const auto& [time, minutes] : cases) {
    EXPECT_EQ(Request("s/timeout=" + time).time_limit_minutes, minutes) << time;
  }
}

TEST_F(PlanTest, ExclusiveNoneIsTheWholeNodeAndCountedGpusDefaultToUser) {
  const std::pair<const char*, Sharing> cases[] = {
      {"s/exclusive=none", Sharing::kNobody},
      {"s/exclusive=True", Sharing::kNobody},
      {"s/exclusive=ok", Sharing::kAnyone},
      {"k/exclusive=false", Sharing::kAnyone},
      {"s/exclusive=topo", Sharing::kTopology},
      {"s/exclusive=none k/exclusive=true", Sharing::kNobody},
      {"", Sharing::kUser}};
  config_.gpus.assignment = GpuAssignment::kCount;
  pod_.requests["amd.com/gpu"] = Quantity::Whole(1);
  for (const auto& [annotations, sharing] : cases) {
    EXPECT_EQ(Request(annotations).sharing, sharing) << annotations;
  }
}

TEST_F(PlanTest, TakesTheGpuTypeOnlyWhereThePodLeavesNoChoice) {
  const std::string key(names::kGpuClass);
  const auto term = [&](std::vector<std::string> classes) {
    return NodeSelectorTerm{{{key, Requirement::Operator::kIn, std::move(classes)}}};
  };
  pod_.required_node_affinity = {{term({"H100_NVLINK_80GB"})}};
  EXPECT_EQ(Request().gpu_type, "");
  pod_.requests["nvidia.com/gpu"] = Quantity::Whole(1);
  EXPECT_EQ(Request().gpu_type, "h100");
  EXPECT_THAT(Refusal("k/gres=gpu:a100:1"), HasSubstr("selects h100"));
  pod_.required_node_affinity->push_back(term({"A100_NVLINK_80GB"}));
  EXPECT_EQ(Request().gpu_type, "");
  pod_.node_selector[key] = "A100_NVLINK_80GB";
  EXPECT_EQ(Request().gpu_type, "a100");
  pod_.node_selector[key] = "L40";
  EXPECT_THAT(Warnings(), HasSubstr("\"L40\" is not in Berth's scheduler.gpuTypes"));
}

TEST_F(PlanTest, RefusalsNameTheFieldTheValueAndTheFix) {
  const std::pair<std::string, const char*> cases[] = {
      {"s/user-id=alice", "user-id is \"alice\", and Berth knows no such user"},
      {"s/user-id=-1", "use a name, or a number"},
      {"s/user-id=4294967294", "use a name, or a number"},
      {"s/user-id=4294967296", "use a name, or a number"},
      {"k/group-id=1.5", "use a name, or a number"},
      {"s/priority=high", "use a whole number"},
      {"s/timeout=1y", "use minutes"},
      {"s/timeout=1:2:3:4", "use minutes"},
      {"s/timeout=4294967293-0", "at most 20 years"},
      {"s/exclusive=shared", "use none (the whole node)"},
      {"k/exclusive=none", "use true or false"},
      {"s/segment=0", "from 1"},
      {"s/comment=a\nb", "\"a\\nb\": remove the line break"},
      {"s/wckey=\xc2\x85", "control character"},
      {"s/comment=" + std::string(501, 'x'), "shorten it to 500"},
      {"s/current-working-dir=tmp", "absolute"},
      {"s/partition=,", "use names"},
      {"s/required-nodes=n[2-1]", "rising ranges"},
      {"s/excluded-nodes=n[0-999][0-999]", "more than 10000 nodes"},
      {"s/excluded-nodes=" + std::string(254, 'n') + "[1-2]", "longer than 253"},
      {"s/required-nodes=n1 s/excluded-nodes=n[1-2]", "node n1 is in both"},
      {"k/gres=gpu=many", "NAME[:TYPE][:COUNT]"},
      {"k/mem-per-node=4GB", "such as 512Mi"},
      {"k/cpu-per-task=70000", "from 1 to 65533"},
      {"k/min-nodes=3 k/max-nodes=2", "raise it to min-nodes, 3"},
      {"b/gang=yes", "use \"true\" or \"false\""},
      {"b/parent-job=$SLURM_JOB_ID", "numeric id"},
      {"b/parent-job=5", "no running job"},
      {"s/partition=a k/partition=b", "remove one of them"},
      {"s/constraint=a s/constraints=b", "remove one of them"},
  };
  for (const auto& [annotations, why] : cases) EXPECT_THAT(Refusal(annotations), HasSubstr(why));
}

TEST_F(PlanTest, RefusesASpecThatSlurmCannotHonour) {
  pod_ = {.grace_period = Seconds(25), .requests = {{"cpu", {0}}}};
  for (const char* why :
       {"requests no cpu", "requests no memory", "is 25, but must be less than 25"}) {
    EXPECT_THAT(Refusal(), HasSubstr(why));
  }
  around_.kill_wait = Seconds(5);
  EXPECT_THAT(Refusal(), HasSubstr("raise KillWait"));
}

TEST_F(PlanTest, DefaultRequestsComeFromTheProfileThenTheConfiguration) {
  pod_.requests.clear();
  config_.default_requests = {{"cpu", {500}}, {"memory", Quantity::Whole(2 << 20)}};
  EXPECT_EQ(Request().memory_mib, 2U);
  EXPECT_EQ(Request("", "denies").cpus, 3U);
}

TEST(Profiles, OfManyOnlyTheNearestIsNamed) {
  Config config;
  for (int team = 0; team < 200; ++team) config.profiles["team-" + std::to_string(team)];
  const auto profile = ProfileOf(config, {{std::string(names::kProfile), "taem-17"}}, nullptr);
  EXPECT_THAT(profile.error(), testing::EndsWith("the nearest known profile is team-17"));
}

TEST_F(PlanTest, SuggestsTheIntendedKey) {
  const std::pair<const char*, const char*> cases[] = {
      {"s/Partition=a", "sunk.coreweave.com/partition?"},
      {"s/timelimit=1", "sunk.coreweave.com/timeout?"},
      {"k/timeout=1", "slurmjob.slinky.slurm.net/timelimit?"},
      {"b/account=a", "sunk.coreweave.com/account?"},
      {"sunk.coreweave.io/qos=a", "sunk.coreweave.com/qos?"},
      {"s/mail-type=END", "Berth has no setting like it"},
      {"b/profile=a", "make it a label"}};
  for (const auto& [annotation, hint] : cases) EXPECT_THAT(Warnings(annotation), HasSubstr(hint));
  EXPECT_EQ(Warnings("example.com/partition=a s/slurm-job-id=1"), "");
}

TEST_F(PlanTest, ThePodWinsOverItsJobAndItsJobOverDefaults) {
  const StringMap job = Annotations("k/partition=job k/qos=job s/segment=2");
  around_.owners = {{"Job", job}};
  const JobRequest request = Request("s/partition=pod");
  EXPECT_EQ(request.partition + " " + request.qos, "pod job");
  EXPECT_EQ(request.segment, 0U);
  EXPECT_THAT(Warnings(), HasSubstr("move it to the pod template"));
}

TEST_F(PlanTest, PinsHoldInEverySpellingAndFromEverySource) {
  const StringMap job = Annotations("k/partition=job");
  const Job parent{.id = {5}, .user_id = 7, .group_id = 8, .account = "other", .partition = "p"};
  EXPECT_EQ(Request("s/partition=a k/partition=b", "pins").partition, "box");
  EXPECT_EQ(Request("s/constraint=y", "pins").constraints, "x");
  EXPECT_THAT(Warnings("k/partition=b", "pins"), HasSubstr("pins it to \"box\", which overrides"));
  EXPECT_EQ(Warnings("k/account=LAB k/timelimit=1:00:00", "strict"), "");
  EXPECT_THAT(Refusal("k/timelimit=61", "strict"), HasSubstr("pins it to \"60\": remove it"));
  around_.owners = {{"Job", job}};
  EXPECT_EQ(Request("", "pins").partition, "box");
  around_.parent = &parent;
  EXPECT_EQ(Request("b/parent-job=5", "pins").partition, "box");
  EXPECT_THAT(Refusal("b/parent-job=5 s/account=lab", "strict"),
              HasSubstr("account of parent job 5"));
}

TEST_F(PlanTest, AParentsIdentityIsTakenAndLimited) {
  const Job parent{.id = {5}, .user_id = 7, .group_id = 8, .account = "other", .partition = "p"};
  around_.parent = &parent;
  EXPECT_EQ(Request("b/parent-job=5 s/user-id=0"),
            Confined({.name = "ns/pod",
                      .user_id = 7,
                      .group_id = 8,
                      .partition = "p",
                      .account = "other",
                      .cpus = 2,
                      .memory_mib = 65,
                      .implied_minutes = kUnlimitedMinutes}));
  EXPECT_EQ(ParentJobOf(pod_), JobId{5});
  EXPECT_THAT(Refusal("b/parent-job=5", "users"), HasSubstr("the group of parent job 5 is \"8\""));
  EXPECT_THAT(Refusal("b/parent-job=5", "denies"),
              HasSubstr("forbids the account of parent job 5"));
}

TEST_F(PlanTest, LimitsHoldForValuesAndForDefaults) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"users", "s/user-id=2999", "(accepted)"},
      {"users", "", "default is \"root\", which profile users does not allow"},
      {"users", "k/user-id=3000", "use one of 7, 2000-2999"},
      {"users", "s/user-id=7", "so the group id is \"7\""},
      {"names", "s/account=LAB s/partition=b,a k/qos=Low s/reservation=r", "(accepted)"},
      {"names", "s/partition=a", "account is not set"},
      {"names", "s/account=lab", "so the partition is \"all\""},
      {"names", "s/account=lab,lab s/partition=a", "use one of Lab"},
      {"names", "s/account=lab s/partition=A", "use one of a, b"},
      {"names", "s/account=lab k/partition=a,c", "use one of a, b"},
      {"names", "s/account=lab s/partition=a s/qos=low,high", "use one of normal, low"},
      {"names", "s/account=lab s/partition=a k/reservation=r,x", "use one of r"},
      {"denies", "k/priority=1", "forbids annotation slurmjob.slinky.slurm.net/priority"},
      {"denies", "s/constraints=x", "forbids"},
      {"denies", "example.com/fast=1", "forbids annotation example.com/fast"},
      {"denies", "s/account=other", "forbids"},
      {"denies", "s/account=lab", "(accepted)"},
      {"nope", "", "the known profiles are denies, holds, names, pins, pools, strict, users"},
  };
  for (const auto& [profile, annotations, outcome] : cases) {
    EXPECT_THAT(Refusal(annotations, profile), HasSubstr(outcome)) << annotations;
  }
  EXPECT_EQ(Request("s/account=lab s/partition=a", "names").qos, "normal");
}

TEST_F(PlanTest, TheNamespacesProfileWins) {
  ns_.labels = {{std::string(names::kProfile), "users"}};
  pod_.controller = {"apps/v1", "DaemonSet"};
  EXPECT_THAT(Refusal("", "pins"), HasSubstr("profile users"));
  ns_.labels.begin()->second = "";
  EXPECT_THAT(Refusal(), HasSubstr("the namespace's label"));
}

TEST_F(PlanTest, TheAllowlistCoversTheDefaultPartition) {
  config_.partition_allowlist = {"all", "b"};
  EXPECT_EQ(Request().partition, "all");
  EXPECT_THAT(Refusal("", "pins"), HasSubstr("partitionAllowlist does not allow"));
  around_.default_partition = "";
  EXPECT_THAT(Refusal(), HasSubstr("partition is not set"));
}

TEST_F(PlanTest, AdmissionLeavesOnlyUnseenValuesToTheScheduler) {
  around_.at_admission = true;
  EXPECT_THAT(Refusal("", "users"), HasSubstr("the namespace's default"));
  EXPECT_TRUE(Try("b/parent-job=5", "users"));
  pod_.controller = {"batch/v1", "Job"};
  EXPECT_TRUE(Try("", "users"));
  EXPECT_FALSE(Try("s/user-id=0", "users"));
  around_.at_admission = false;
  EXPECT_FALSE(Try("", "users"));
}

TEST_F(PlanTest, UnderADevicePluginAJobHoldsAllGpusAndLikePodsShareIt) {
  pod_.requests["nvidia.com/gpu"] = Quantity::Whole(1);
  around_.most_plugin_gpus = [](const JobRequest&) { return 8U; };
  for (const char* annotations : {"", "s/exclusive=ok", "s/exclusive=user"}) {
    EXPECT_TRUE(Request(annotations).all_gpus);
    EXPECT_EQ(Try(annotations)->pooling.value().gpus, 1U);
    EXPECT_THAT(Warnings(annotations),
                testing::ContainsRegex("holds all of its node's, and is shared.*DRA"));
  }
  EXPECT_EQ(Request().sharing, Sharing::kAnyone);
  for (const char* annotations : {"b/pool=false", "k/licenses=solver"}) {
    EXPECT_TRUE(Request(annotations).all_gpus);
    EXPECT_FALSE(Try(annotations)->pooling);
    EXPECT_THAT(Warnings(annotations), HasSubstr("holds all of its node's. With a DRA"));
  }
  pod_.requests["nvidia.com/gpu"] = Quantity::Whole(8);
  EXPECT_FALSE(Try()->pooling);
  EXPECT_EQ(Warnings(), "");
}

TEST_F(PlanTest, UnderCountAGpuPodSharesItsNodeOnlyWithItsUserAndUnderDraWithAnyone) {
  pod_.requests["nvidia.com/gpu"] = Quantity::Whole(1);
  config_.gpus.assignment = GpuAssignment::kCount;
  EXPECT_FALSE(Request().all_gpus);
  EXPECT_EQ(Request().sharing, Sharing::kUser);
  EXPECT_THAT(Warnings("s/exclusive=ok"), HasSubstr("may hand out the same GPU"));
  config_.gpus.assignment = GpuAssignment::kDra;
  EXPECT_FALSE(Request().all_gpus);
  EXPECT_EQ(Request().sharing, Sharing::kAnyone);
  EXPECT_EQ(Warnings("s/exclusive=ok"), "");
}

TEST_F(PlanTest, APodWithNoRequestsGetsWhatSbatchWould) {
  SiteSizes sizes{.otherwise = {{.mib_per_cpu = 256, .cpus_per_gpu = 4}}};
  sizes.by_partition[SiteSizes::KeyOf("node")] = {{.mib_per_node = 900}};
  sizes.by_partition[SiteSizes::KeyOf("gpu")] = {{.mib_per_cpu = 1, .mib_per_gpu = 5000}};
  sizes.by_partition[SiteSizes::KeyOf("free")] = {{.mib_per_cpu = 256}, /*counts_memory=*/false};
  around_.sizes = &sizes;
  const auto amounts = [&](const char* annotations = "", const char* profile = "") {
    const JobRequest request = Request(annotations, profile);
    return std::to_string(request.cpus) + " " + std::to_string(request.memory_mib);
  };
  pod_.requests = {};
  EXPECT_EQ(amounts(), "1 256");
  EXPECT_THAT(Warnings(), HasSubstr("cpu=1,memory=256Mi"));
  EXPECT_EQ(amounts("k/cpu-per-task=3"), "3 768");
  EXPECT_EQ(amounts("s/partition=node"), "1 900");
  EXPECT_EQ(amounts("s/partition=free"), "1 1");
  EXPECT_EQ(amounts("s/partition=free,node"), "1 900");
  EXPECT_EQ(amounts("", "denies"), "3 1024");
  EXPECT_EQ(Warnings("", "denies"), "");
  pod_.requests = {{"nvidia.com/gpu", Quantity::Whole(2)}};
  EXPECT_EQ(amounts(), "8 2048");
  EXPECT_EQ(amounts("s/partition=gpu"), "1 10000");
}

TEST_F(PlanTest, ALimitIsBookedUnlessThePodIsNotConfinedByIt) {
  SiteSizes sizes;
  sizes.by_partition[SiteSizes::KeyOf("free")] = {.counts_memory = false};
  sizes.by_partition[SiteSizes::KeyOf("whole")] = {.whole_nodes = true};
  around_.sizes = &sizes;
  pod_.containers = {{"main", ContainerRole::kMain, Portion::RequestedBy(pod_), {4000, 1 << 30}}};
  const auto booked = [&](const char* annotations) {
    return std::pair(Request(annotations).cpus, Request(annotations).memory_mib);
  };
  EXPECT_EQ(booked(""), std::pair(4U, 1024UL));
  EXPECT_EQ(booked("s/partition=free"), std::pair(4U, 65UL));
  EXPECT_EQ(booked("s/partition=whole b/pool=true"), std::pair(4U, 1024UL));
  for (const char* alone : {"s/exclusive=none", "s/partition=whole"})
    EXPECT_EQ(booked(alone), std::pair(2U, 65UL));
  config_.confines = false;
  EXPECT_EQ(booked(""), std::pair(2U, 65UL));
}

TEST_F(PlanTest, ClaimsAndMigResourcesBecomeGres) {
  pod_.requests["nvidia.com/mig-1g.5gb"] = Quantity::Whole(2);
  around_.device_gres = {{"gpu", "1g.5gb", 1}, {"nic", "", 2}};
  EXPECT_EQ(Request().gpus, 3U);
  EXPECT_EQ(Request().gpu_type, "1g.5gb");
  EXPECT_THAT(Request("k/gres=nic:mlx:1").other_gres, testing::ElementsAre("nic:mlx:2"));
}

TEST_F(PlanTest, ALongGracePeriodNeedsAChoiceAndHasAMaximum) {
  pod_.grace_period = Seconds(120);
  EXPECT_THAT(Refusal(), HasSubstr("gracePeriod.overKillWait set to shorten or hold"));
  EXPECT_EQ(Warnings("", "holds"), "");
  around_.epilog_timeout = Seconds(100);
  EXPECT_THAT(Warnings("", "holds"), HasSubstr("gets 84 s of its grace period of 120"));
  pod_.grace_period = Seconds(121);
  EXPECT_THAT(Refusal("", "holds"), HasSubstr("gracePeriod.max is 120 s: set it to 120 or less"));
}

TEST_F(PlanTest, OnlyAControllersPodCanBeReplaced) {
  EXPECT_THAT(Warnings("b/before-time-limit=replace"), HasSubstr("no controller"));
  pod_.controller = {"apps/v1", "ReplicaSet", "web"};
  EXPECT_TRUE(Try("b/before-time-limit=Replace")->replace_before_time_limit);
  EXPECT_FALSE(Try("b/before-time-limit=none")->replace_before_time_limit);
  EXPECT_THAT(Refusal("b/before-time-limit=true"), HasSubstr("use replace or none"));
}

TEST_F(PlanTest, APriorityClassGivesWhatThePodDoesNotSet) {
  config_.priority_classes =
      ParseConfig(
          {{"config", "priorityClasses: {urgent: {qos: High}, idle: {nice: 500}, plain: }"}})
          ->priority_classes;
  pod_.priority_class = "urgent";
  EXPECT_EQ(Request().qos, "high");
  EXPECT_EQ(Request("s/qos=low").qos, "low");
  EXPECT_THAT(Refusal("s/account=lab s/partition=a", "names"),
              HasSubstr("priorityClassName urgent"));
  pod_.priority_class = "idle";
  EXPECT_EQ(Request().nice, 500);
  pod_.priority_class = "plain";
  EXPECT_EQ(Warnings(), "");
  pod_.priority_class = "other";
  EXPECT_THAT(Warnings(), HasSubstr("priorityClassName \"other\" has no effect"));
  EXPECT_THAT(ParseConfig({{"config", "priorityClasses: {a: {nice: -5}}"}}).error(),
              HasSubstr("give it a qos"));
}

TEST_F(PlanTest, BeginCountsFromThePodsCreationOrItsEdit) {
  pod_.created = Time(Seconds(1000));
  EXPECT_EQ(Request("b/begin=now+60").not_before, Time(Seconds(1060)));
  around_.begin_set_at = Time(Seconds(2000));
  EXPECT_EQ(Request("b/begin=now+60").not_before, Time(Seconds(2060)));
  EXPECT_THAT(Warnings("b/begin=16:00"), HasSubstr("is read as UTC"));
}

TEST_F(PlanTest, APodThatMustWaitJoinsNoPool) {
  for (const char* wait : {"b/begin=now+60", "b/dependency=afterok:1"})
    EXPECT_FALSE(Try(wait, "pools")->pooling) << wait;
  EXPECT_TRUE(Try("b/nice=5", "pools")->pooling);
}

}  // namespace
}  // namespace berth
