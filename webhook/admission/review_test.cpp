#include <random>

#include "bridge/protocol/reason.h"
#include "webhook/admission/review_fixture.h"

namespace berth::admission {
namespace {

TEST_F(ReviewTest, LeavesOtherPodsAndNamespacesAlone) {
  EXPECT_EQ(Admit(PodWith()).object, PodWith());
  Impose("box");
  config_.scheduler.cluster_scope = false;
  EXPECT_EQ(Admit(PodWith()).object, PodWith());
  config_.scheduler.namespaces = {"ns"};
  EXPECT_EQ(Admit(PodWith()).object["spec"]["schedulerName"], "by-flag");
}

TEST_F(ReviewTest, OnlyAFaultlessPodOutsideImposedNamespacesSkipsTheSecondCall) {
  const auto skips = [&](const char* patch) {
    json pod = PodWith(R"({"spec": {"schedulerName": "slurm-scheduler"}})");
    pod.merge_patch(json::parse(patch));
    return Admit(pod, {}, "Pod", {Phase::kMutate})
        .object["metadata"]["labels"]
        .contains(names::kChecked);
  };
  EXPECT_TRUE(skips("{}"));
  EXPECT_FALSE(skips(R"({"metadata": {"annotations": {"berth.slurm/pol": "true"}}})"));
  EXPECT_FALSE(skips(R"({"metadata": {"labels": {"berth.slurm/checked": "true"}},
                         "spec": {"nodeName": "n1"}})"));
  Impose("box");
  EXPECT_FALSE(skips("{}"));
}

TEST_F(ReviewTest, SettlesTheGracePeriod) {
  const std::tuple<const char*, int, int, const char*> cases[] = {
      {"30", 30, 24, "lowered from 30 to 24"},
      {"30", 24, 24, ""},
      {"30", 31, -1, "is 31"},
      {"36", 30, 30, ""},
      {"6", 30, 0, "to 0"},
      {"5", 30, -1, "raise KillWait"},
      {"", 30, 24, "lowered"},
      {"", 600, 600, ""}};
  for (const auto& [kill_wait, given, expected, message] : cases) {
    scheduler_ = ReadSchedulerStatus({{"killWaitSeconds", kill_wait}});
    json pod = PodWith(R"({"spec": {"schedulerName": "slurm-scheduler"}})");
    pod["spec"]["terminationGracePeriodSeconds"] = given;
    Outcome outcome = Admit(pod);
    EXPECT_EQ(outcome.refusal.empty() ? outcome.object["spec"]["terminationGracePeriodSeconds"]
                                      : json(-1),
              expected);
    EXPECT_THAT(outcome.refusal + outcome.warnings, HasSubstr(message));
  }
}

TEST_F(ReviewTest, LeavesTheDefaultGracePeriodWhereALongOneIsAllowed) {
  config_.grace.over_kill_wait = OverKillWait::kShorten;
  Outcome outcome = Admit(PodWith(R"({"spec": {"schedulerName": "slurm-scheduler"}})"));
  EXPECT_EQ(outcome.object["spec"]["terminationGracePeriodSeconds"], 30);
  EXPECT_EQ(outcome.warnings, "");
}

TEST_F(ReviewTest, RejectTellsAClientsValueFromADefault) {
  Impose("strict");
  EXPECT_EQ(Admit(PodWith()).refusal, "");
  EXPECT_THAT(Admit(PodWith(R"({"spec": {"terminationGracePeriodSeconds": 5}})")).refusal,
              HasSubstr("pins it to \"10\""));
  EXPECT_THAT(Admit(PodWith(R"({"spec": {"schedulerName": "volcano"}})")).refusal,
              HasSubstr("spec.schedulerName"));
}

TEST_F(ReviewTest, WarnsOfAProfileThatLeadsAwayFromBerth) {
  Impose("elsewhere");
  EXPECT_THAT(Admit(PodWith()).warnings, HasSubstr("volcano, to which Berth does not answer"));
}

TEST_F(ReviewTest, ADefaultNeverHidesWhatAJobOrAParentGives) {
  Impose("box");
  const auto keys = [&](const std::string& patch) {
    json annotations = Admit(PodWith(patch)).object["metadata"]["annotations"];
    annotations.erase(names::kLimits);
    return annotations;
  };
  EXPECT_EQ(keys("{}")["sunk.coreweave.com/user-id"], "7");
  json child = keys(R"({"metadata": {"annotations": {"berth.slurm/parent-job": "5"}}})");
  EXPECT_FALSE(child.contains("sunk.coreweave.com/user-id"));
  EXPECT_FALSE(child.contains("sunk.coreweave.com/qos"));
  EXPECT_EQ(
      keys(
          R"({"metadata": {"ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "controller": true}]}})")
          .size(),
      2U);
}

TEST_F(ReviewTest, ADefaultRequestStaysWithinTheLimit) {
  Impose("box");
  const json pod = PodWith(
      R"({"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "0"}, "limits": {"cpu": "100m"}}}]}})");
  EXPECT_EQ(Admit(pod).object["spec"]["containers"][0]["resources"]["requests"].dump(),
            R"({"cpu":"100m","memory":"1Gi"})");
}

TEST_F(ReviewTest, OnlyTheControllerMakesADaemonSetsPod) {
  Impose("box");
  json pod =
      PodWith(R"({"metadata": {"ownerReferences": [{"kind": "DaemonSet", "controller": true}]}})");
  EXPECT_NE(Admit(pod).object, pod);
  user_ = "system:serviceaccount:kube-system:daemon-set-controller";
  EXPECT_EQ(Admit(pod).object, pod);
  pod["spec"]["schedulerName"] = "by-flag";
  EXPECT_EQ(Admit(pod).object["spec"]["terminationGracePeriodSeconds"], 24);
}

TEST_F(ReviewTest, ACopyLosesWhatTheOriginalsBindingWrote) {
  const json original = Admit(PodWith(R"({"spec": {"schedulerName": "slurm-scheduler"}})")).object;
  json copy = original;
  for (const std::string_view key : names::kWrittenByBinding)
    copy["metadata"]["annotations"][key] = "1";
  EXPECT_THAT(Admit(copy, {}, "Pod", {Phase::kValidate}).refusal, HasSubstr("only Berth"));
  EXPECT_EQ(Admit(copy).object, original);
}

TEST_F(ReviewTest, AProfilesDefaultDoesNotHideThePriorityClass) {
  Impose("box");
  config_.priority_classes["urgent"].qos = "high";
  const auto has_default = [&](const char* patch) {
    return Admit(PodWith(patch))
        .object["metadata"]["annotations"]
        .contains("sunk.coreweave.com/qos");
  };
  EXPECT_TRUE(has_default("{}"));
  EXPECT_FALSE(has_default(R"({"spec": {"priorityClassName": "urgent"}})"));
}

TEST_F(ReviewTest, JudgesOnlyWhatAnEditBrings) {
  Impose("box");
  json old = Admit(PodWith()).object;
  old["metadata"]["annotations"]["sunk.coreweave.com/timeout"] = "soon";
  const std::pair<const char*, const char*> cases[] = {
      {R"({"labels": {"a": "b"}, "finalizers": []})", ""},
      {R"({"annotations": {"sunk.coreweave.com/timeout": "5"}})", ""},
      {R"({"annotations": {"sunk.coreweave.com/priority": "top"}})", "priority is \"top\""},
      {R"({"annotations": {"example.com/owner": null}})", "pins annotation example.com/owner"},
      {R"({"annotations": {"sunk.coreweave.com/slurm-job-id": "1"}})", "only Berth"},
      {R"({"labels": {"berth.slurm/profile": "strict"}})", "is fixed"}};
  for (const auto& [edit, why] : cases) {
    json pod = old;
    pod["metadata"].merge_patch(json::parse(edit));
    const std::string refusal = Admit(pod, old).refusal;
    EXPECT_EQ(refusal.empty(), *why == '\0') << edit << refusal;
    EXPECT_THAT(refusal, HasSubstr(why));
  }
}

TEST_F(ReviewTest, RefusesAnEditThatAQueuedJobCannotFollow) {
  const json jobless = Admit(PodWith(R"({"spec": {"schedulerName": "slurm-scheduler"}})")).object;
  json queued = jobless;
  queued["status"]["conditions"] = {
      {{"type", names::kWaited},
       {"status", "True"},
       {"message", FormatWaitRecord({Cause::kQueued}, {.job = {7}})}}};
  const auto refusal = [&](const json& old, const std::string& name, const char* value) {
    json pod = old;
    pod["metadata"]["annotations"]["sunk.coreweave.com/" + name] = value;
    return Admit(pod, old).refusal;
  };
  EXPECT_EQ(refusal(queued, "partition", "other") + refusal(queued, "timeout", "5"), "");
  EXPECT_THAT(refusal(queued, "user-id", "5"), HasSubstr("has Slurm job 7"));
  EXPECT_THAT(refusal(queued, "exclusive", "none"),
              HasSubstr("exclusive can no longer be changed"));
  EXPECT_EQ(refusal(jobless, "user-id", "5"), "");
}

TEST_F(ReviewTest, AControllerThatAppliesItsTemplateAgainHasThePinsPutBack) {
  Impose("box");
  const json metadata = json::parse(R"({"labels": {"sunk": "no", "berth.slurm/profile": "strict"},
      "annotations": {"sunk.coreweave.com/partition": "other"},
      "ownerReferences": [{"kind": "Sandbox", "name": "s", "controller": true}]})");
  json pod = PodWith();
  pod["metadata"].merge_patch(metadata);
  const json old = pod = Admit(pod).object;
  pod["metadata"].merge_patch(metadata);
  EXPECT_NE(Admit(pod, old).refusal, "");
  user_ = "system:serviceaccount:sandboxes:controller";
  EXPECT_EQ(Admit(pod, old).object, old);
}

TEST_F(ReviewTest, RefusesASelectorThatTheProfileWouldBreak) {
  Impose("box");
  json deployment = json::parse(R"({"spec": {"selector": {"matchLabels": {"sunk": "no"}}}})");
  deployment["spec"]["template"] = PodWith(R"({"metadata": {"labels": {"sunk": "no"}}})");
  EXPECT_THAT(Admit(deployment, {}, "Deployment").refusal, HasSubstr("spec.selector depends on"));
}

TEST_F(ReviewTest, AnyAdmittedPodIsAdmittedAgainUnchanged) {
  const std::vector<const char*> edits{
      R"({"metadata": {"labels": {"berth.slurm/profile": "box", "sunk": "no"}}})",
      R"({"metadata": {"labels": {"berth.slurm/profile": "strict"}}})",
      R"({"metadata": {"annotations": {"slurmjob.slinky.slurm.net/partition": "x"}}})",
      R"({"metadata": {"annotations": {"sunk.coreweave.com/qos": "", "example.com/owner": "me"}}})",
      R"({"metadata": {"annotations": {"slurmjob.slinky.slurm.net/user-id": "9"}}})",
      R"({"spec": {"schedulerName": "slurm-scheduler"}})",
      R"({"spec": {"terminationGracePeriodSeconds": 10}})",
      R"({"spec": {"tolerations": [{"key": "sunk.coreweave.com/lock", "operator": "Exists"}]}})",
      R"({"spec": {"containers": [{"name": "a"}, {"name": "b"}]}})"};
  std::mt19937 random(1);
  int changed = 0;
  for (int round = 0; round < 200; ++round) {
    json pod = PodWith();
    for (const char* edit : edits) {
      if (random() % 3 == 0) pod.merge_patch(json::parse(edit));
    }
    const Outcome first = Admit(pod);
    if (!first.refusal.empty()) continue;
    changed += first.object != pod;
    const Outcome second = Admit(first.object);
    EXPECT_EQ(second.object, first.object);
    EXPECT_EQ(second.warnings, "") << pod;
  }
  EXPECT_GT(changed, 50);
}

TEST(ParseRequest, RefusesAnythingButAVersion1Review) {
  for (
      const char* body :
      {"", "[]",
       R"({"apiVersion": "admission.k8s.io/v1beta1", "kind": "AdmissionReview", "request": {"uid": "u"}})",
       R"({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": 1})"}) {
    EXPECT_FALSE(ParseRequest(body)) << body;
  }
}

TEST_F(ReviewTest, PinsTheSpecAndDropsWhatWasDerivedFromTheOldClasses) {
  config_ =
      ParseConfig(
          {{"config",
            R"(profileConfig: {sandbox: {pod: {spec: {runtimeClassName: gvisor, priorityClassName: low,
    nodeSelector: {pool: a}, affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}}}}})"}})
          .value();
  Impose("sandbox");
  const Outcome outcome = Admit(
      PodWith(R"({"spec": {"runtimeClassName": "runc", "overhead": {"cpu": "1"}, "priority": 0,
    "nodeSelector": {"pool": "b", "disk": "ssd"}}})"));
  const json& spec = outcome.object.at("spec");
  EXPECT_EQ(spec.at("runtimeClassName"), "gvisor");
  EXPECT_EQ(spec.at("priorityClassName"), "low");
  EXPECT_EQ(spec.at("nodeSelector"), json({{"pool", "a"}, {"disk", "ssd"}}));
  EXPECT_TRUE(spec.at("affinity").contains("podAntiAffinity"));
  EXPECT_FALSE(spec.contains("overhead") || spec.contains("priority"));
  EXPECT_THAT(outcome.warnings, HasSubstr("spec.runtimeClassName is \"runc\""));
  EXPECT_EQ(Admit(outcome.object).object, outcome.object);
}

TEST_F(ReviewTest, AddsDefaultRequestsBesideOverhead) {
  Impose("box");
  const json pod =
      Admit(PodWith(R"({"spec": {"overhead": {"cpu": "250m"}, "containers": [{"name": "c"}]}})"))
          .object;
  EXPECT_EQ(pod.at("spec").at("containers")[0].at("resources").at("requests").at("cpu"), "2");
}

TEST_F(ReviewTest, JudgesTheAnnotationsOfADeployment) {
  const json deployment = {
      {"metadata", {{"annotations", {{"sunk.coreweave.com/timeout", "soon"}}}}},
      {"spec", {{"template", PodWith(R"({"spec": {"schedulerName": "by-flag"}})")}}}};
  EXPECT_THAT(Admit(deployment, {}, "Deployment").refusal,
              HasSubstr("the Deployment's annotation"));
}

TEST_F(ReviewTest, APooledPodGrowsOnlyWithinItsSeat) {
  const json old = PodWith(R"({"metadata": {"annotations": {"berth.slurm/placeholder":
    "berth/1 by=b key=pool-1 job=1 node=n1 millicpus=600 bytes=1048576"}},
    "spec": {"schedulerName": "slurm-scheduler", "nodeName": "n1"}})");
  json resized = old;
  json& cpu = resized["spec"]["containers"][0]["resources"]["requests"]["cpu"];
  cpu = "600m";
  EXPECT_EQ(Admit(resized, old).refusal, "");
  cpu = "601m";
  EXPECT_THAT(Admit(resized, old).refusal, HasSubstr("beyond the 600m"));
}

TEST_F(ReviewTest, WhatAJobsCredentialsMakeFollowsThatJobUnlessItSaysOtherwise) {
  Impose("box");
  const auto parent_of = [&](const json& object, const char* kind) {
    json made = Admit(object, {}, kind, {Phase::kMutate}).object;
    if (made["spec"].contains("template")) made = json(made["spec"]["template"]);
    return made["metadata"]["annotations"][names::kParentJob];
  };
  user_ = "system:serviceaccount:berth-credentials:job-41-7-1700000000";
  const json own_way = PodWith(R"({"metadata": {"annotations": {"berth.slurm/parent-job": ""}}})");
  EXPECT_EQ(parent_of(PodWith(), "Pod"), "41");
  EXPECT_EQ(parent_of({{"spec", {{"template", PodWith()}}}}, "Job"), "41");
  EXPECT_EQ(parent_of(own_way, "Pod"), "");
  EXPECT_EQ(parent_of({{"spec", {{"template", own_way}}}}, "Job"), "");
  user_ = "system:serviceaccount:elsewhere:job-41-7-1700000000";
  EXPECT_EQ(parent_of(PodWith(), "Pod"), nullptr);
}

}  // namespace
}  // namespace berth::admission
