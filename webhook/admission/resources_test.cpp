// A pod's requests and limits.

#include "webhook/admission/review_fixture.h"

namespace berth::admission {
namespace {

class ResourcesTest : public ReviewTest {
 protected:
  ResourcesTest() {
    scheduler_.sizes = {.otherwise = {{.mib_per_cpu = 256}}, .has_pod_limits = true};
  }

  static json BerthsPod(const std::string& patch = "{}") {
    json pod = PodWith(
        R"({"spec": {"schedulerName": "slurm-scheduler", "terminationGracePeriodSeconds": 5}})");
    pod.merge_patch(json::parse(patch));
    return pod;
  }
  std::string LimitsOf(const json& pod) const {
    return Admit(pod).object["spec"]["containers"][0]["resources"]["limits"].dump();
  }
};

TEST_F(ResourcesTest, APodGetsTheLimitsOfItsJobUnlessItHasItsNode) {
  EXPECT_EQ(LimitsOf(BerthsPod()), R"({"cpu":"1","memory":"1Mi"})");
  const auto annotated = [](const std::string& pair) {
    return BerthsPod(R"({"metadata": {"annotations": {)" + pair + "}}}");
  };
  EXPECT_EQ(LimitsOf(annotated(R"("slurmjob.slinky.slurm.net/mem-per-node": "2Gi")")),
            R"({"cpu":"1","memory":"2Gi"})");
  EXPECT_EQ(LimitsOf(annotated(R"("sunk.coreweave.com/exclusive": "none")")), "null");
  scheduler_.sizes->otherwise.counts_memory = false;
  EXPECT_EQ(LimitsOf(BerthsPod()), R"({"cpu":"1"})");
  config_.confines = false;
  EXPECT_EQ(LimitsOf(BerthsPod()), "null");
}

TEST_F(ResourcesTest, AnOwnersAnnotationsCount) {
  owners_ = {{"Deployment", {{"sunk.coreweave.com/exclusive", "none"}}}};
  EXPECT_EQ(
      LimitsOf(BerthsPod(
          R"({"metadata": {"ownerReferences": [{"kind": "ReplicaSet", "controller": true}]}})")),
      "null");
}

TEST_F(ResourcesTest, APodWithNoRequestsIsToldWhatItGot) {
  const Outcome outcome = Admit(BerthsPod(R"({"spec": {"containers": [{"name": "c"}]}})"));
  EXPECT_EQ(
      outcome.object["spec"]["containers"][0]["resources"].dump(),
      R"({"limits":{"cpu":"1","memory":"268435457"},"requests":{"cpu":"1","memory":"256Mi"}})");
  EXPECT_THAT(outcome.warnings, HasSubstr("cpu=1,memory=256Mi"));
  EXPECT_EQ(Admit(outcome.object).object, outcome.object);
}

TEST_F(ResourcesTest, SidecarsThatAnotherWebhookAddsComeUnderTheLimit) {
  json pod = Admit(BerthsPod()).object;
  for (const char* name : {"first", "second"}) {
    pod["spec"]["containers"].push_back(
        {{"name", name}, {"resources", {{"requests", {{"cpu", "400m"}, {"memory", "2Mi"}}}}}});
    pod = Admit(pod).object;
    // As the API server does.
    if (!pod["spec"]["resources"].contains("requests"))
      pod["spec"]["resources"]["requests"] = {{"cpu", "900m"}, {"memory", "3Mi"}};
  }
  EXPECT_EQ(pod["spec"]["resources"].dump(),
            R"({"limits":{"cpu":"2","memory":"5Mi"},"requests":{"cpu":"1300m","memory":"5Mi"}})");
  EXPECT_TRUE(pod["spec"]["containers"][0]["resources"]["limits"].empty());
}

TEST_F(ResourcesTest, ALimitThatAUserChangedInACopyIsTheirs) {
  json copy = Admit(BerthsPod()).object;
  copy["spec"]["containers"][0]["resources"]["limits"]["memory"] = "1Gi";
  EXPECT_EQ(LimitsOf(copy), R"({"cpu":"1","memory":"1Gi"})");
}

TEST_F(ResourcesTest, WithAnAgentOnEveryNodeAHighCpuLimitIsLeftToTheCores) {
  json pod = BerthsPod();
  pod["spec"]["containers"][0]["resources"]["limits"]["cpu"] = "8";
  EXPECT_EQ(LimitsOf(pod), R"({"cpu":"8","memory":"1Mi"})");
  scheduler_.sizes->pins_cores = true;
  EXPECT_EQ(LimitsOf(pod), R"({"cpu":"1","memory":"1Mi"})");
  EXPECT_EQ(Admit(Admit(pod).object).object["metadata"]["annotations"]["berth.slurm/limits"],
            "c:cpu=1/8,c:memory=1Mi");
}

TEST_F(ResourcesTest, AConfinedPodsLimitCannotBeRaisedBeyondItsJob) {
  json old = Admit(BerthsPod(R"({"metadata": {"uid": "u"}})")).object;
  old["metadata"]["annotations"]["berth.slurm/placeholder"] =
      "berth/1 by=b key=u job=1 confined=cpu,memory";
  json resized = old;
  resized["spec"]["containers"][0]["resources"]["limits"]["cpu"] = "2";
  EXPECT_THAT(Admit(resized, old).refusal, HasSubstr("have a limit of 2 of cpu, beyond the 1"));
}

}  // namespace
}  // namespace berth::admission
