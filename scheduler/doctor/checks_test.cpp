#include "scheduler/doctor/checks.h"

#include <gmock/gmock.h>

#include <set>

namespace berth::doctor {
namespace {

using enum Verdict;

struct Site {
  Config config;
  Facts facts;

  SlurmSettings& Settings() { return *facts.settings; }
  SlurmNode& SlurmNodeAt(int index) { return facts.slurm_nodes->at(index); }
  Profile& Tenants() { return config.profiles.at("tenants"); }
  void FailSlurm(const std::string& message) {
    facts.settings = tl::unexpected(SlurmError{.message = message});
    facts.slurm_nodes = tl::unexpected(facts.settings.error());
  }
  void AddPod(const std::string& node, const std::string& resource, const std::string& amount,
              const StringMap& annotations = {}) {
    Pod pod{.uid = {node}, .ns = "slurm", .name = "slurmd-" + node, .annotations = annotations};
    pod.node_name = node;
    pod.requests[resource] = ParseQuantity(amount).value();
    facts.pods->push_back(std::make_shared<Pod>(pod));
  }
  void AddSlurmd(const std::string& resource, const std::string& amount) {
    AddPod("n1", resource, amount);
    SlurmNodeAt(0).hostname = "slurmd-n1";
  }
  void ClaimGpuOnN1() {
    facts.claims = {{.name = "gpus",
                     .allocation = {{.devices = {{"all", {"gpu.nvidia.com", "n1", "gpu-0"}}}}},
                     .reserved_for = {{.resource = "pods", .uid = {"n1"}}}}};
  }
  void AddAgent(const std::string& node, bool ready, bool found_no_nri = false) {
    facts.pods->push_back(
        std::make_shared<Pod>(Pod{.uid = {node},
                                  .ns = config.own_namespace,
                                  .labels = {{std::string(names::kAgent), "true"}},
                                  .node_name = node,
                                  .ready = ready,
                                  .found_no_nri = found_no_nri}));
  }
  void AddBerthsPod(const std::string& ns, const StringMap& annotations) {
    facts.pods->push_back(std::make_shared<Pod>(
        Pod{.ns = ns, .annotations = annotations, .scheduler_name = "slurm-scheduler"}));
  }
  Node& AddApplicant() {
    config.nodes.external = Settings().has_external_nodes = true;
    Settings().max_node_count = 3;
    Settings().partitions.push_back({"pods"});
    return facts.nodes->emplace_back(Node{.name = "n3",
                                          .labels = {{std::string(names::kExternalNode), "true"}},
                                          .allocatable = facts.nodes->front().allocatable,
                                          .internal_ip = "10.0.0.3",
                                          .external_partitions = "pods",
                                          .ready = true});
  }
  void Register(std::vector<std::string> partitions) {
    facts.slurm_nodes->push_back(
        {.name = "n3", .partitions = std::move(partitions), .external = true});
  }
  // In place of n1's device plugin. Each GPU is a PCI address, by minor number.
  void PublishGpus(const std::vector<std::string>& addresses) {
    facts.nodes->at(0).allocatable.erase("nvidia.com/gpu");
    SlurmNodeAt(0).gres = {{"gpu", "", 2}};
    facts.device_classes = {{.name = "gpus", .extended_resource = "nvidia.com/gpu"}};
    auto& devices = facts.slices.emplace_back(ResourceSlice{.node = "n1"}).devices;
    for (const std::string& address : addresses) {
      devices.push_back({"gpu-" + std::to_string(devices.size()),
                         {{"resource.kubernetes.io/pciBusID", address}}});
    }
  }
};

Site Healthy() {
  Site site;
  site.config = ParseConfig({{"test", R"(
namespace: berth
placeholder: {holdUrl: "http://hold"}
profileConfig: {tenants: {allow: {userIds: [2001]}}})"}})
                    .value();
  site.facts = {.built_for = "24.11.5",
                .can_switch_user = true,
                .settings = SlurmSettings{.version = "24.11.1",
                                          .epilogs = {"/etc/slurm/berth-epilog"},
                                          .has_accounting = true,
                                          .stores_job_comment = true},
                .trials = {{"partition all"}},
                .leader = "replica",
                .webhook_replicas = 2,
                .namespaces = std::vector<Namespace>{
                    {"berth"}, {"kube-system"}, {"team", {{"berth.slurm/profile", "tenants"}}}}};
  for (const std::string name : {"n1", "n2"}) {
    site.facts.slurm_nodes->push_back({.name = name, .hostname = name, .address = name, .gpus = 2});
    site.facts.nodes->push_back({.name = name,
                                 .allocatable = {{"cpu", Quantity::Whole(8)},
                                                 {"memory", Quantity::Whole(8LL << 30)},
                                                 {"nvidia.com/gpu", Quantity::Whole(2)}}});
  }
  return site;
}

struct Case {
  std::string check;
  Verdict verdict;
  std::string words;  // In the detail or the fix.
  std::function<void(Site&)> change;
};

const std::vector<Case> kCases = {
    {"slurm", kFailure, "SlurmctldHost",
     [](Site& s) { s.FailSlurm("Unable to contact slurm controller"); }},
    {"guard", kUnchecked, "needs slurm", [](Site& s) { s.FailSlurm("Socket timed out"); }},
    {"authentication", kFailure, "own key",
     [](Site& s) { s.FailSlurm("Protocol authentication error"); }},
    {"authentication", kFailure, "SETUID", [](Site& s) { s.facts.can_switch_user = false; }},
    {"version", kWarning, "Slurm 26.05.3", [](Site& s) { s.Settings().version = "26.05.3"; }},
    {"version", kFailure, "BASE_IMAGE", [](Site& s) { s.Settings().version = "26.11.0"; }},
    {"version", kFailure, "BASE_IMAGE", [](Site& s) { s.Settings().version = "24.05.8"; }},
    {"version", kWarning, "for 23.02.7", [](Site& s) { s.facts.built_for = "23.02.7"; }},
    {"version", kFailure, "for 22.05.8", [](Site& s) { s.facts.built_for = "22.05.8"; }},
    {"version", kOk, "is 25.11.8", [](Site& s) { s.Settings().version = "25.11.8"; }},
    {"features", kOk, "lacks nodes with no slurmd (from 25.11); TLS",
     [](Site& s) { s.facts.features_lacking = {{"nodes with no slurmd", "25.11"}, {"TLS"}}; }},
    {"features", kWarning, "BASE_IMAGE that has Slurm 25.11.8",
     [](Site& s) {
       s.Settings().version = "25.11.8";
       s.facts.features_lacking = {{"nodes with no slurmd", "25.11"}};
     }},
    {"version", kFailure, "is odd", [](Site& s) { s.Settings().version = "odd"; }},
    {"accounting", kWarning, "slurmdbd", [](Site& s) { s.Settings().has_accounting = false; }},
    {"accounting", kWarning, "job_comment",
     [](Site& s) { s.Settings().stores_job_comment = false; }},
    {"kill-wait", kOk, "up to 24", [](Site& s) { s.Tenants().grace_period = Seconds(24); }},
    {"kill-wait", kFailure, "24 or less", [](Site& s) { s.Tenants().grace_period = Seconds(25); }},
    {"kill-wait", kFailure, "raise KillWait", [](Site& s) { s.Settings().kill_wait = Seconds(5); }},
    {"kill-wait", kFailure, "it is 30 s", [](Site& s) { s.config.slurm.kill_wait = Seconds(31); }},
    {"kill-wait", kOk, "up to 600",
     [](Site& s) { s.config.grace.over_kill_wait = OverKillWait::kShorten; }},
    {"grace-period", kOk, "up to 600 s",
     [](Site& s) { s.Tenants().grace = {OverKillWait::kHold}; }},
    {"grace-period", kWarning, "to 616 or more",
     [](Site& s) {
       s.Tenants().grace = {OverKillWait::kHold};
       s.Settings().epilog_timeout = Seconds(300);
     }},
    {"grace-period", kWarning, "acts as shorten",
     [](Site& s) {
       s.Tenants().grace = {OverKillWait::kHold};
       s.config.placeholder.kind = PlaceholderKind::kBatch;
     }},
    {"external-nodes", kWarning, "set nodes.external.enabled",
     [](Site& s) {
       s.AddApplicant();
       s.config.nodes.external = false;
     }},
    {"external-nodes", kFailure, "25.11 or later",
     [](Site& s) {
       s.AddApplicant();
       s.Settings().has_external_nodes = false;
     }},
    {"external-nodes", kFailure, "raise MaxNodeCount",
     [](Site& s) {
       s.AddApplicant();
       s.Settings().max_node_count = 2;
     }},
    {"external-nodes", kWarning, "see the scheduler's log", [](Site& s) { s.AddApplicant(); }},
    {"external-nodes", kWarning, "no partition of Slurm's",
     [](Site& s) { s.AddApplicant().external_partitions = "pods State=DOWN"; }},
    {"external-nodes", kWarning, "no InternalIP",
     [](Site& s) { s.AddApplicant().internal_ip = "10.0.0.3 CPUs=9"; }},
    {"external-nodes", kWarning, "use TOPOLOGY:UNIT",
     [](Site& s) { s.AddApplicant().topology = "a:b Weight=1"; }},
    {"external-nodes", kWarning, "already Slurm node n1",
     [](Site& s) {
       s.AddApplicant();
       s.config.nodes.mapping["n1"] = "n3";
     }},
    {"external-nodes", kWarning, "NodeSet=pods Feature=pods",
     [](Site& s) {
       s.AddApplicant();
       s.Register({});
     }},
    {"external-nodes", kWarning, "pods mix(es) nodes",
     [](Site& s) {
       s.AddApplicant();
       s.Register({"pods"});
       s.SlurmNodeAt(0).partitions = {"pods"};
     }},
    {"external-nodes", kOk, "1 of 1",
     [](Site& s) {
       s.AddApplicant();
       s.Register({"pods"});
     }},
    {"guard", kOk, "no slurmd need no guard",
     [](Site& s) {
       s.AddApplicant();
       s.facts.slurm_nodes->clear();
       s.Settings().epilogs.clear();
     }},
    {"guard", kFailure, "placeholder.kind: batch",
     [](Site& s) { s.Settings().epilogs = {"/other"}; }},
    {"guard", kFailure, "Epilog=",
     [](Site& s) {
       s.Settings().epilogs.clear();
       s.config.placeholder.kind = PlaceholderKind::kAllocation;
     }},
    {"prolog", kWarning, "PrologFlags", [](Site& s) { s.Settings().has_prolog = true; }},
    {"prolog", kFailure, "PrologFlags",
     [](Site& s) {
       s.Settings().has_prolog = true;
       s.config.placeholder.kind = PlaceholderKind::kAllocation;
     }},
    {"prolog", kOk, "runs before",
     [](Site& s) { s.Settings().has_prolog = s.Settings().prolog_runs_at_allocation = true; }},
    {"epilog", kFailure, "\"/clean\" runs before the guard",
     [](Site& s) { s.Settings().epilogs = {"/clean", "/berth-epilog"}; }},
    {"epilog", kFailure, "to 40 or more",
     [](Site& s) { s.Settings().epilog_timeout = Seconds(30); }},
    {"epilog", kOk, "must sort last",
     [](Site& s) { s.Settings().epilogs = {"/berth-epilog.d/*"}; }},
    {"confinement", kOk, "with no agent, pods have only limits on n1, n2", [](Site&) {}},
    {"confinement", kOk, "cores on n1; with no agent, pods have only limits on n2",
     [](Site& s) { s.AddAgent("n1", true); }},
    {"confinement", kWarning, "found no NRI, so pods have only limits on n2",
     [](Site& s) { s.AddAgent("n2", true, true); }},
    {"confinement", kWarning, "is not Ready, so pods have only limits on n2",
     [](Site& s) { s.AddAgent("n2", false); }},
    {"confinement", kWarning, "it is off", [](Site& s) { s.config.confines = false; }},
    {"gpus", kOk, "hold all that a node with a slurmd has, on n2",
     [](Site& s) { s.PublishGpus({"a", "b"}); }},
    {"gpus", kOk, "a later native job may get too, on n1, n2",
     [](Site& s) { s.config.gpus.assignment = GpuAssignment::kCount; }},
    {"gpus", kWarning, "n1 published 1 devices where Slurm has 2",
     [](Site& s) { s.PublishGpus({"a"}); }},
    {"gpus", kWarning, "n1 offers none",
     [](Site& s) { s.config.gpus.assignment = GpuAssignment::kDra; }},
    {"gpu-order", kOk, "in doubt", [](Site& s) { s.PublishGpus({"a", "b"}); }},
    {"gpu-order", kOk, "in doubt",
     [](Site& s) {
       s.PublishGpus({"b", "a"});
       s.config.gpus.index_order = GpuOrder::kMinor;
     }},
    {"suspension", kWarning, "cannot use 1 node(s) of partition low, QOS scavenger",
     [](Site& s) {
       s.Settings().partitions = {{.name = "low", .suspension = Suspension::kForHigherTier},
                                  {.name = "top", .tier = 2}};
       s.Settings().suspendable_qos = {"scavenger"};
       s.SlurmNodeAt(0).partitions = {"low", "top"};
       s.SlurmNodeAt(1).partitions = {"low"};
     }},
    {"gpu-order", kWarning, "to minor if it has AutoDetect=nvidia",
     [](Site& s) { s.PublishGpus({"b", "a"}); }},
    {"job-submit", kWarning, "defaultAnnotations",
     [](Site& s) { s.Settings().job_submit_plugins = "lua,require_timelimit"; }},
    {"rate-limit", kWarning, "rl_bucket_size", [](Site& s) { s.Settings().limits_rate = true; }},
    {"memory", kWarning, "on 1 node", [](Site& s) { s.SlurmNodeAt(0).counts_memory = false; }},
    {"time-limit", kWarning, "after 30 minutes in a, 60 minutes in b",
     [](Site& s) { s.Settings().partitions = {{"a", 60, 30}, {"b", 60}, {"c"}}; }},
    {"complete-wait", kWarning, "up to 32 s",
     [](Site& s) { s.Settings().complete_wait = Seconds(32); }},
    {"users", kWarning, "slurm.users",
     [](Site& s) {
       s.Settings().takes_users_from_callers = true;
       s.facts.user = "3001";
       s.facts.user_is_known = false;
     }},
    {"trial", kFailure, "partition all: ask us",
     [](Site& s) { s.facts.trials[0].start = Fail("ask us"); }},
    {"trial", kWarning, "profile p: no",
     [](Site& s) { s.facts.trials.push_back({"profile p", {}, Fail("no")}); }},
    {"trial", kWarning, "reservation",
     [](Site& s) { s.facts.trials[0].start = s.facts.now + Seconds(86'400); }},
    {"authentication", kFailure, "older than Berth's libslurm, 24.11.5",
     [](Site& s) { s.FailSlurm("Protocol authentication error"); }},
    {"kubernetes", kFailure, "Unauthorized",
     [](Site& s) { s.facts.kubernetes_problem = "Unauthorized"; }},
    {"rbac", kFailure, "may not delete pods",
     [](Site& s) { s.facts.missing_rights = {"delete pods"}; }},
    {"rbac", kFailure, "and 12 more", [](Site& s) { s.facts.missing_rights.assign(20, "x"); }},
    {"leader", kFailure, "nobody", [](Site& s) { s.facts.leader = Fail("nobody"); }},
    {"hold", kWarning, "holdUrl", [](Site& s) { s.config.placeholder.hold_endpoints.clear(); }},
    {"hold", kWarning, "refused", [](Site& s) { s.facts.hold_problems = {"refused"}; }},
    {"webhook", kFailure, "untrusted",
     [](Site& s) { s.facts.webhook_replicas = Fail("untrusted"); }},
    {"webhook", kFailure, "not registered", [](Site& s) { s.facts.webhook_replicas = 0; }},
    {"mapping", kWarning, "Slurm node n2", [](Site& s) { s.facts.nodes->pop_back(); }},
    {"mapping", kFailure, "nodes.mapping", [](Site& s) { s.facts.nodes->clear(); }},
    {"mapping", kOk, "all 1",
     [](Site& s) {
       s.facts.nodes->pop_back();
       s.SlurmNodeAt(1).asleep = true;
     }},
    {"node-state", kWarning, "n1 is drained: \"bad fan\"",
     [](Site& s) {
       s.SlurmNodeAt(0).drained = true;
       s.SlurmNodeAt(0).reason = "bad fan";
     }},
    {"node-state", kFailure, "n1 is down; n2 is invalid",
     [](Site& s) { s.SlurmNodeAt(0).down = s.SlurmNodeAt(1).invalid = true; }},
    {"slurmd-pods", kOk, "no slurmd pod", [](Site& s) { s.AddPod("n1", "cpu", "7"); }},
    {"slurmd-pods", kOk, "all 1 request little", [](Site& s) { s.AddSlurmd("cpu", "2"); }},
    {"slurmd-pods", kWarning, "slurm/slurmd-n1 takes 7 of 8 cpu on Node n1",
     [](Site& s) { s.AddSlurmd("cpu", "7"); }},
    {"slurmd-pods", kWarning, "keep its limits", [](Site& s) { s.AddSlurmd("memory", "6Gi"); }},
    {"slurmd-pods", kWarning, "1 of 2 nvidia.com/gpu",
     [](Site& s) { s.AddSlurmd("nvidia.com/gpu", "1"); }},
    {"slurmd-pods", kWarning, "slurmd-n1 takes 1 GPUs by a claim",
     [](Site& s) {
       s.AddPod("n1", "cpu", "100m");
       s.SlurmNodeAt(0).comment = R"({"namespace":"slurm","podName":"slurmd-n1"})";
       s.ClaimGpuOnN1();
     }},
    {"room", kOk, "leave room", [](Site& s) { s.AddPod("n1", "cpu", "7"); }},
    {"room", kOk, "leave room",
     [](Site& s) { s.AddPod("n1", "cpu", "8", {{std::string(names::kJobId), "1"}}); }},
    {"room", kWarning, "slurmd-n1 requests 2 of 2 nvidia.com/gpu",
     [](Site& s) { s.AddPod("n1", "nvidia.com/gpu", "2"); }},
    {"room", kWarning, "slurmd-n1 claims 1 of 2 GPUs",
     [](Site& s) {
       s.AddPod("n1", "cpu", "100m");
       s.ClaimGpuOnN1();
     }},
    {"room", kFailure, "7500m of 8 cpu",
     [](Site& s) {
       s.AddPod("n1", "cpu", "7500m");
       s.AddPod("n2", "memory", "8Gi");
     }},
    {"access", kWarning, "in free (no user; its pods are \"0\", \"alice\")",
     [](Site& s) {
       s.facts.namespaces->push_back({"free"});
       s.AddBerthsPod("free", {{"sunk.coreweave.com/user-id", "alice"}});
       s.AddBerthsPod("free", {{"berth.slurm/placeholder", "berth/1 key=pool-1 job=1 user=0"}});
     }},
    {"access", kWarning, "in team (its pods are \"2002\", not allowed)",
     [](Site& s) { s.AddBerthsPod("team", {{"sunk.coreweave.com/user-id", "2002"}}); }},
    {"access", kOk, "has their users",
     [](Site& s) {
       s.facts.namespaces->push_back({"idle"});
       s.AddBerthsPod("team", {});
     }},
    {"root", kWarning, "root in free",
     [](Site& s) { s.facts.namespaces->push_back({"free", {}, {{"berth.slurm/users", "*,0"}}}); }},
    {"root", kWarning, "root in team",
     [](Site& s) {
       s.Tenants().allow.user_ids = {{{0, 0}}};
       s.Tenants().deny_annotations = {"user-id"};
     }},
    {"root", kOk, "no namespace",
     [](Site& s) {
       s.Tenants().allow.user_ids.reset();
       s.facts.namespaces->push_back({"free"});
       s.facts.namespaces->push_back({"open", {}, {{"berth.slurm/users", "*"}}});
     }},
};

TEST(Doctor, AHealthySitePassesEveryCheckAndEachCheckHasACaseThatDoesNot) {
  std::set<std::string> can_complain;
  for (const Case& c : kCases) {
    if (c.verdict == kWarning || c.verdict == kFailure) can_complain.insert(c.check);
  }
  const Site site = Healthy();
  for (const Finding& finding : Examine(site.config, site.facts)) {
    EXPECT_EQ(finding.verdict, kOk) << finding.check << ": " << finding.detail;
    EXPECT_EQ(can_complain.erase(finding.check), 1U) << finding.check;
  }
  EXPECT_THAT(can_complain, testing::IsEmpty());
}

TEST(Doctor, NamesEachFaultAndItsFix) {
  for (const Case& c : kCases) {
    Site site = Healthy();
    c.change(site);
    for (const Finding& finding : Examine(site.config, site.facts)) {
      if (finding.check != c.check) continue;
      EXPECT_EQ(finding.verdict, c.verdict) << c.check << ": " << finding.detail;
      EXPECT_THAT(finding.detail + " " + finding.fix, testing::HasSubstr(c.words));
      EXPECT_EQ(finding.fix.empty(), c.verdict == kOk || c.verdict == kUnchecked) << c.words;
    }
  }
}

TEST(Doctor, TriesEachPartitionAndEachProfileAsAUserWhomItAllows) {
  const Config config = ParseConfig({{"test", R"(
partitionAllowlist: [a, b]
profileConfig:
  box: {pod: {spec: {runtimeClassName: gvisor}}, allow: {userIds: [50], accounts: [lab]}}
  open: {defaultAnnotations: {slurmjob.slinky.slurm.net/partition: b}})"}})
                            .value();
  std::string tried;
  for (const Trial& trial : PlanTrials(config, {.partitions = {{"a"}, {"private"}}}, "alice",
                                       [](const PosixName&) { return PosixIds{7, 8}; })) {
    const JobRequest& job = trial.request.value();
    tried += trial.subject + ": " + std::to_string(job.user_id) + " " + job.partition + " " +
             job.account + ";";
  }
  EXPECT_EQ(tried, "partition a: 7 a ;profile box: 50 a lab;profile open: 7 b ;");
}

}  // namespace
}  // namespace berth::doctor
