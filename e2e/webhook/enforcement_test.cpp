#include "e2e/webhook/fixture.h"

namespace berth::e2e {
namespace {

class NoWayAround : public WebhookTest {
 protected:
  // By both of Kubernetes' routes.
  void ExpectBindingRefused(const std::string& annotations, const std::string& why) const {
    const std::string binding = R"({"apiVersion": "v1", "kind": "Binding", "target": {"name": "n1"},
                                    "metadata": {"name": "p", "annotations": )" +
                                annotations + "}}";
    for (const char* route : {"/pods/p/binding", "/bindings"}) {
      const std::string path = "/api/v1/namespaces/" + Namespace() + route;
      EXPECT_THAT(Refusal(TryExec({"kubectl", "create", "--raw", path, "-f", "-"}, binding)),
                  HasSubstr(why))
          << route;
    }
  }

  // These kubelets cannot resize, so the API server lets only a pod that has not started ask to.
  static Pod NeverStarting(Pod pod) { return pod.Set("/spec/containers/0/image", R"("absent")"); }

  Output Resize(const std::string& resource, const std::string& amount,
                const std::string& list = "limits") const {
    const std::string name = GetPod("p")["/spec/containers/0/name"];
    return TryKubectl({"patch", "pod", "p", "--subresource=resize", "--dry-run=server", "-p",
                       R"({"spec": {"containers": [{"name": ")" + name + R"(", "resources": {")" +
                           list + R"(": {")" + resource + R"(": ")" + amount + R"("}}}]}})"});
  }
};

using Outage = NoWayAround;

const std::string kJobId = kSunk + "slurm-job-id";
const std::string kGate = R"([{"name": "example.com/hold"}])";

TEST_F(NoWayAround, AnImposedPodCannotAvoidSlurm) {
  Impose("slurm");
  const Pod pretender = Ordinary().Scheduler("another").Set(
      "/metadata/ownerReferences",
      R"([{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1", "controller": true}])");
  EXPECT_EQ(Admit(pretender).object["/spec/schedulerName"], "tenant-slurm-slurm-scheduler");
  EXPECT_THAT(Refusal(Ordinary().Set("/spec/nodeName", R"("n1")")),
              HasSubstr("without asking Slurm"));

  Create(Ordinary().Set("/spec/schedulingGates", kGate));
  ExpectBindingRefused("{}", "only Berth may bind");
  EXPECT_THAT(Refusal(TryKubectl({"label", "pod", "p", kProfile + "-"})), HasSubstr("is fixed"));
  EXPECT_THAT(Refusal(TryKubectl({"label", "pod", "p", "sunk-"})), HasSubstr("pins label sunk"));
  for (const std::string prefix : {"sunk.coreweave.com/", "slurmjob.slinky.slurm.net/"}) {
    const Output edit =
        TryKubectl({"annotate", "--overwrite", "pod", "p", prefix + "partition=high"});
    EXPECT_THAT(edit.err, HasSubstr("profile slurm pins"));
  }
  Kubectl({"patch", "pod", "p", "-p", R"({"spec": {"schedulingGates": null}})"});
  EXPECT_EQ(ShowJob(JobOf(AwaitBound("p")))["Partition"], "sandboxes");
}

TEST_F(NoWayAround, ValuesFromAJobOrAParentMeetThePolicy) {
  Impose("tenant");
  const auto job_of = [](const std::string& user) {
    return Workload("Job", Ordinary(),
                    R"({"slurmjob.slinky.slurm.net/account": "prod",
                                           "slurmjob.slinky.slurm.net/user-id": ")" +
                        user + "\"}");
  };
  EXPECT_THAT(Refusal(DryRun(job_of("2002"))), HasSubstr("the Job's annotation"));
  Apply(job_of("2001"));
  Await("the Job's pod to be bound", [&] { return !Pods().empty() && !JobOf(Pods()[0]).empty(); });
  const Record job = ShowJob(JobOf(Pods()[0]));
  EXPECT_THAT(job["UserId"], HasSubstr("(2001)"));
  EXPECT_EQ(job["Account"], "research");
  Kubectl({"delete", "job", "w", "--wait=false"});

  const std::string foreign =
      Sbatch({"--partition=sandboxes", "--mem=64"}, "exec sleep 3600", 2002);
  AwaitJobState(foreign, "RUNNING");
  Create(Ordinary().Annotate("berth.slurm/parent-job", foreign));
  AwaitUnscheduled("p", "the user of parent job " + foreign + " is \"2002\", which profile tenant");
}

TEST_F(NoWayAround, APodGrowsOnlyWithinItsPlaceholder) {
  Create(NeverStarting(Pod("p").Request("cpu", "1500m")));
  AwaitBound("p");
  EXPECT_THAT(Refusal(Resize("cpu", "2001m")),
              HasSubstr("beyond the 2 that its Slurm placeholder"));
  EXPECT_THAT(Refusal(Resize("memory", "65Mi")), HasSubstr("beyond the 64Mi"));
  EXPECT_EQ(Refusal(Resize("cpu", "1999m", "requests")), "(accepted)");
  // The job would not follow such an edit, so it buys nothing.
  Kubectl({"annotate", "pod", "p", "slurmjob.slinky.slurm.net/cpu-per-task=8"});
  EXPECT_THAT(Refusal(Resize("cpu", "3")), HasSubstr("beyond the 2"));
}

TEST_F(NoWayAround, BerthsOwnWritesNeverReachTheWebhook) {
  Create(Pod("p").Set("/spec/schedulingGates", kGate).Sunk("partition", "missing"));
  Create(Pod("q").Set("/spec/schedulingGates", kGate));
  const double before = Metric("berth_webhook_requests_total", kWebhookMetrics);
  for (const char* pod : {"p", "q"}) {
    Kubectl({"patch", "pod", pod, "-p", R"({"spec": {"schedulingGates": null}})"});
  }
  AwaitUnscheduled("p", "partition");
  AwaitRunning("q");
  EXPECT_EQ(Metric("berth_webhook_requests_total", kWebhookMetrics), before);
}

TEST_F(NoWayAround, AFaultlessPodCostsOneCallAndAForgedLabelSavesNone) {
  const double before = Metric("berth_webhook_requests_total", kWebhookMetrics);
  Create(Pod("faultless").Sunk("comment", "not ordinary").Set("/spec/schedulingGates", kGate));
  EXPECT_EQ(Metric("berth_webhook_requests_total", kWebhookMetrics), before + 1);
  EXPECT_THAT(Refusal(Pod("forged").Label("berth.slurm/checked", "true").Sunk("user-id", "-1")),
              HasSubstr("user-id"));
}

TEST_F(Outage, NobodyForgesOrAltersWhatBerthWrites) {
  Create(NeverStarting(Pod("p")));
  const std::string job = JobOf(AwaitBound("p"));
  Kill("webhook");

  EXPECT_THAT(Refusal(Pod("forged").Annotate(kJobId, job)), HasSubstr("only Berth"));
  EXPECT_THAT(Refusal(Ordinary("forged").Annotate("berth.slurm/placeholder", "x")),
              HasSubstr("only Berth"));
  for (const Words& edit :
       std::vector<Words>{{"annotate", "--overwrite", "pod", "p", kJobId + "=1"},
                          {"annotate", "pod", "p", kJobId + "-"},
                          {"patch", "pod", "p", "--subresource=status", "-p",
                           R"({"metadata": {"annotations": {")" + kJobId + R"(": "1"}}})"}}) {
    EXPECT_THAT(Refusal(TryKubectl(edit)), HasSubstr("only Berth"));
  }
  ExpectBindingRefused(R"({")" + kJobId + R"(": "1"})", "only Berth may set");
  EXPECT_THAT(Refusal(Resize("cpu", "4")), HasSubstr("resize.berth.slurm"));
  EXPECT_EQ(JobOf(GetPod("p")), job);
}

TEST_F(Outage, TheSchedulerHoldsThePolicyAlone) {
  Kill("webhook");
  Create({Pod("root").Label(kProfile, "tenant"),
          Pod("pinned").Label(kProfile, "slurm").Slinky("partition", "hpc-prod"),
          Pod("imposed").Set("/spec/schedulingGates", kGate)});
  AwaitUnscheduled("root", "which profile tenant does not allow");
  EXPECT_TRUE(Placeholders("root").empty());
  EXPECT_EQ(ShowJob(JobOf(AwaitBound("pinned")))["Partition"], "sandboxes");

  // A pod that got in before its namespace imposed a profile.
  Kubectl({"annotate", "pod", "imposed", kSunk + "partition=missing"});
  Impose("tenant");
  Kubectl({"patch", "pod", "imposed", "-p", R"({"spec": {"schedulingGates": null}})"});
  AwaitUnscheduled("imposed", "which profile tenant does not allow");
}

TEST_F(Outage, BlocksOnlyPodsThatWouldEscapeTheirProfile) {
  Kill("webhook");
  EXPECT_NO_THROW(Admit(Ordinary()));
  EXPECT_NO_THROW(Admit(Pod("p")));
  EXPECT_NO_THROW(Admit(Workload("Deployment", Pod("p"))));
  EXPECT_THAT(Refusal(Ordinary().Label(kProfile, "slurm")), HasSubstr("failed calling webhook"));

  for (const std::string ns : {"kube-system", "berth-system"}) {
    Defer([ns] { Exec({"kubectl", "label", "namespace", ns, kProfile + "-"}); });
    Exec({"kubectl", "label", "namespace", ns, kProfile + "=tenant"});
  }
  Impose("slurm");
  EXPECT_THAT(Refusal(Ordinary()), HasSubstr("imposed.berth.slurm"));
  for (const char* ns : {"kube-system", "berth-system"}) {
    EXPECT_NO_THROW(
        Exec({"kubectl", "-n", ns, "create", "--dry-run=server", "-f", "-"}, Ordinary().Json()));
  }
}

}  // namespace
}  // namespace berth::e2e
