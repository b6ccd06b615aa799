#include "e2e/confinement/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

class Limits : public ConfinementTest {};

constexpr const char* kFill = "exec dd if=/dev/zero of=/dev/null bs=200M count=1";
constexpr const char* kSidecar =
    R"({"name": "side", "image": "busybox:stable", "command": ["sleep", "inf"]})";

TEST_F(Limits, AContainerThatOutgrowsItsJobIsKilledAndToldWhatToRequest) {
  Create({Pod("confined").Script(kFill), Pod("alone").Sunk("exclusive", "none").Script(kFill),
          Pod("booked")
              .Set("/spec/containers/0/resources/limits/memory", R"("300Mi")")
              .Script(kFill)});
  const Object confined = AwaitPhase("confined", "Failed");
  EXPECT_EQ(confined["/status/qosClass"], "Burstable");
  EXPECT_THAT(AwaitEvent("confined", "MemoryLimitReached")["/message"],
              HasSubstr("at the 64Mi of memory that Slurm job " + JobOf(confined)));
  AwaitPhase("alone", "Succeeded");
  EXPECT_EQ(ShowJob(JobOf(AwaitPhase("booked", "Succeeded")))["MinMemoryNode"], "300M");
}

TEST_F(Limits, SidecarsShareOneLimit) {
  // Each of the two holds 40 MiB, which alone would fit.
  const std::string hold = "exec dd if=/dev/zero of=/dev/null bs=40M";
  Create(Pod("p")
             .Script(hold)
             .Set("/spec/containers/1", kSidecar)
             .Set("/spec/containers/1/command", R"(["sh", "-c", ")" + hold + R"("])"));
  const Object pod = AwaitBound("p");
  EXPECT_EQ(pod["/spec/resources/limits"], R"({"cpu":"1","memory":"67108865"})");
  EXPECT_EQ(pod["/status/qosClass"], "Burstable");
  AwaitEvent("p", "MemoryLimitReached", "for the whole pod");
}

TEST_F(Limits, AnOwnersAnnotationsSizeTheLimit) {
  Apply(R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job", "annotations":
             {"slurmjob.slinky.slurm.net/mem-per-node": "300Mi"}}, "spec": {"backoffLimit": 0, "template": )" +
        Pod("").Script(kFill).TemplateJson() + "}}");
  Await("its pod", [&] { return !Pods().empty(); });
  AwaitPhase(Pods()[0]["/metadata/name"], "Succeeded");
}

TEST_F(Limits, APodWithNoRequestsGetsItsPartitionsDefaults) {
  ReconfigureSlurm({"DefMemPerGPU=700", "DefCpuPerGPU=2", "KillWait=31"});
  AwaitKillWaitRead(31);
  const auto bare = [](const std::string& name) {
    return Pod(name).Remove("/spec/containers/0/resources");
  };
  Await("the webhook to know them", [&] {
    return Contains(
        TryKubectl({"create", "--dry-run=server", "--filename", "-"}, bare("gpu").Gpus(1).Json())
            .err,
        "cpu=2,memory=700Mi");
  });
  Create(bare("cpu"));
  const Record job = ShowJob(JobOf(AwaitRunning("cpu")));
  EXPECT_EQ(job["NumCPUs"] + " " + job["MinMemoryNode"], "1 256M");
  AwaitEvent("cpu", "SlurmWarning", "cpu=1,memory=256Mi");
}

TEST_F(Limits, WhileTheWebhookIsDownTheSchedulerSetsThemOrBindsNothing) {
  Stop("webhook");
  Create({Pod("p").Request("cpu", "100m").Set("/spec/containers/1", kSidecar),
          Pod("bare").Remove("/spec/containers/0/resources")});
  const Object pod = AwaitRunning("p");
  EXPECT_EQ(pod["/spec/containers/0/resources/limits"], R"({"cpu":"900m","memory":"64Mi"})");
  EXPECT_EQ(ShowJob(JobOf(pod))["MinMemoryNode"], "192M");
  EXPECT_THAT(AwaitUnscheduled("bare", "Nothing would hold pod bare"),
              HasSubstr("confinement.enabled"));
  EXPECT_THAT(Placeholders("bare"), testing::IsEmpty());
}

}  // namespace
}  // namespace berth::e2e
