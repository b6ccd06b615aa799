// The container as the Slurm user.

#include "bridge/kube/codec.h"
#include "webhook/admission/review_fixture.h"

namespace berth::admission {
namespace {

TEST_F(ReviewTest, AContainerHasItsSlurmUsersIdsAndNoOthers) {
  Impose("box");
  Profile& box = config_.profiles.at("box");
  box.runs_as_slurm_user = box.gives_slurm_variables = true;
  const json given =
      PodWith(R"({"spec": {"securityContext": {"fsGroup": 0, "supplementalGroups": [0]},
    "initContainers": [{"name": "i", "securityContext": {"runAsUser": 0},
                        "env": [{"name": "SLURM_JOB_ID", "value": "mine"}]}]}})");
  const Outcome outcome = Admit(given);
  const json& spec = outcome.object.at("spec");
  EXPECT_EQ(spec.at("securityContext"), json::parse(R"({"runAsUser": 7, "runAsGroup": 70,
    "fsGroup": 70, "supplementalGroups": [70, 71], "supplementalGroupsPolicy": "Strict"})"));
  EXPECT_THAT(outcome.warnings, HasSubstr("securityContext.runAsUser"));
  EXPECT_EQ(spec.at("/initContainers/0/env/4/value"_json_pointer), "mine");
  EXPECT_EQ(spec.at("/containers/0/env/0/name"_json_pointer), "SLURM_JOB_ID");
  EXPECT_EQ(Admit(outcome.object).object, outcome.object);

  // The scheduler holds a pod to the same, if the webhook was down.
  const auto refusal_with = [&](const char* pointer, const json& value) {
    json pod = outcome.object;
    pod[json::json_pointer(pointer)] = value;
    const auto plan =
        PlanPlaceholder(config_, kube::DecodePod(pod),
                        {.kill_wait = Seconds(99), .ns = &ns_, .look_up = LookUpSeven});
    return plan ? plan->login_to_tell : plan.error();
  };
  EXPECT_EQ(refusal_with("/spec/securityContext/fsGroup", 71), "seven");
  for (const char* id :
       {"runAsUser", "runAsGroup", "fsGroup", "supplementalGroups/0", "supplementalGroupsPolicy"}) {
    EXPECT_THAT(refusal_with(("/spec/securityContext/" + std::string(id)).c_str(), 0),
                HasSubstr("as its Slurm user 7"))
        << id;
  }
  EXPECT_THAT(refusal_with("/spec/initContainers/0/securityContext/runAsGroup", 0),
              HasSubstr("other ids"));
  EXPECT_THAT(refusal_with("/spec/containers/0/securityContext", nullptr), HasSubstr("other ids"));
}

}  // namespace
}  // namespace berth::admission
