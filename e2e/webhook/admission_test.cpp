#include "e2e/webhook/fixture.h"

namespace berth::e2e {
namespace {

using Profiles = WebhookTest;
using GracePeriod = WebhookTest;
using Identity = WebhookTest;
using Help = WebhookTest;

const std::string kGrace = "/spec/terminationGracePeriodSeconds";

TEST_F(Profiles, TakeABarePodToRunningInThePinnedPartition) {
  const std::string example = ReadFile("examples/profile/config.yaml");
  ASSERT_THAT(ReadFile("e2e/webhook/config.yaml"), HasSubstr(example.substr(example.find('\n'))));

  Apply(ReadFile("examples/profile/pod.yaml"));
  const Object pod = AwaitRunning("sandbox");
  EXPECT_EQ(pod["/spec/schedulerName"], "tenant-slurm-slurm-scheduler");
  EXPECT_EQ(pod[kGrace], "24");
  EXPECT_EQ(pod.Label("sunk"), "true");
  const Record job = AwaitSacct(JobOf(pod), "RUNNING");
  EXPECT_EQ(job["Partition"], "sandboxes");
  EXPECT_EQ(job["NodeList"], NodeOf(pod));
}

TEST_F(Profiles, PinsOverrideWithAWarningOrReject) {
  const auto [pod, warnings] =
      Admit(Ordinary().Label(kProfile, "slurm").Slinky("partition", "high"));
  EXPECT_EQ(pod.Annotation("sunk.coreweave.com/partition"), "sandboxes");
  EXPECT_EQ(pod.Annotation("slurmjob.slinky.slurm.net/partition"), "");
  EXPECT_THAT(warnings, HasSubstr(R"("high", but profile slurm pins it to "sandboxes")"));

  Pod strict = Ordinary().Label(kProfile, "strict").Sunk("account", "prod");
  EXPECT_EQ(Admit(strict).object.Annotation(kSunk + "partition"), "hpc-prod");
  EXPECT_THAT(Refusal(strict.Sunk("partition", "all")), HasSubstr(R"(pins it to "hpc-prod")"));
}

TEST_F(Profiles, DefaultsFillOnlyGaps) {
  Pod pod = Ordinary().Label(kProfile, "tenant").Sunk("user-id", "2001");
  const Object filled = Admit(Pod(pod).Remove("/spec/containers/0/resources")).object;
  EXPECT_EQ(filled.Annotation(kSunk + "partition"), "sandboxes");
  EXPECT_EQ(filled["/spec/containers/0/resources/requests"], R"({"cpu":"250m","memory":"32Mi"})");
  EXPECT_THAT(filled["/spec/tolerations"], HasSubstr("example.com/pool"));

  const Object own = Admit(pod.Slinky("partition", "sandboxes")).object;
  EXPECT_EQ(own.Annotation(kSunk + "partition"), "");
  EXPECT_EQ(own["/spec/containers/0/resources/requests/cpu"], "1");
}

TEST_F(Profiles, AnUnknownOneIsRefusedWithTheKnownOnes) {
  EXPECT_THAT(
      Refusal(Ordinary().Label(kProfile, "slrum")),
      HasSubstr(R"("slrum": the known profiles are isolated, shared, slurm, strict, tenant)"));
  EXPECT_THAT(TryExec({"kubectl", "label", "namespace", Namespace(), kProfile + "=slrum"}).err,
              HasSubstr("Warning: pods will be refused here"));
}

TEST_F(Profiles, TheNamespacesWinsButSparesDaemonSets) {
  Impose("slurm");
  const auto [pod, warnings] = Admit(Ordinary().Label(kProfile, "strict"));
  EXPECT_EQ(pod.Label(kProfile), "slurm");
  EXPECT_EQ(pod.Annotation(kSunk + "partition"), "sandboxes");
  EXPECT_THAT(warnings, HasSubstr("the namespace imposes profile slurm"));

  Apply(Workload("DaemonSet", Ordinary()));
  Await("the DaemonSet's pods", [&] { return Pods().size() == 4; });
  EXPECT_EQ(Pods()[0]["/spec/schedulerName"], "default-scheduler");
  Kubectl({"delete", "daemonset", "w", "--wait=false"});

  // What a kubelet sends for a static pod.
  const std::string node_uid = ApiGet("/api/v1/nodes/n1")["/metadata/uid"];
  const Pod mirror =
      Ordinary()
          .Annotate("kubernetes.io/config.mirror", "1")
          .Set("/spec/nodeName", R"("n1")")
          .Set("/metadata/ownerReferences", R"([{"apiVersion": "v1", "kind": "Node", "name": "n1",
                                                "controller": true, "uid": ")" +
                                                node_uid + "\"}]");
  EXPECT_EQ(Kubectl({"--as=system:node:n1", "--as-group=system:nodes", "create", "--dry-run=server",
                     "-ojsonpath={.spec.schedulerName}", "-f", "-"},
                    mirror.Json()),
            "default-scheduler");
  EXPECT_THAT(Refusal(mirror), HasSubstr("without asking Slurm"));
}

TEST_F(Profiles, ApplyingOneTwiceChangesNothing) {
  const Object once =
      Admit(Ordinary().Label(kProfile, "tenant").Sunk("user-id", "2001").Slinky("account", "prod"))
          .object;
  const auto [twice, warnings] = Admit(once[""]);
  for (const char* part : {"/spec", "/metadata/labels", "/metadata/annotations"}) {
    EXPECT_EQ(twice[part], once[part]);
  }
  EXPECT_EQ(warnings, "");
}

TEST_F(Profiles, TheMultiTenantExampleRuns) {
  for (const char* component : {"scheduler", "webhook"}) {
    Restart(component, ReadFile("examples/multi-tenant/config.yaml"));
  }
  Defer([] {
    Exec({"kubectl", "delete", "--wait=false", "-f", "examples/multi-tenant/tenants.yaml"});
  });
  Exec({"kubectl", "apply", "-f", "examples/multi-tenant/tenants.yaml"});
  for (const auto& [ns, expected] : {std::pair("team-research", "2001 research sandboxes"),
                                     std::pair("team-prod", "2002 prod hpc-prod")}) {
    const std::string pods = std::string("/api/v1/namespaces/") + ns + "/pods";
    Await("a bound pod", [&] { return !JobOf(ApiGet(pods).At("/items/0")).empty(); });
    const Record job = ShowJob(JobOf(ApiGet(pods).At("/items/0")));
    const std::string user = job["UserId"];
    EXPECT_EQ(user.substr(user.find('(') + 1, 4) + " " + job["Account"] + " " + job["Partition"],
              expected);
  }
}

TEST_F(GracePeriod, TheDefaultIsLoweredAndOthersRefusedAsKillWaitChanges) {
  const Pod plain = Pod("p").Remove(kGrace);
  const auto [lowered, warnings] = Admit(plain);
  EXPECT_EQ(lowered[kGrace], "24");
  EXPECT_THAT(warnings, HasSubstr("lowered from 30 to 24"));
  EXPECT_EQ(Admit(Pod("p").Grace(24)).warnings, "");
  EXPECT_THAT(Refusal(Pod("p").Grace(25)),
              AllOf(HasSubstr("is 25"), HasSubstr("KillWait of 30 s"), HasSubstr("24 or less")));
  EXPECT_EQ(Admit(Ordinary()).object[kGrace], "30");

  const auto await_kill_wait = [](double seconds) {
    Await("the webhook to learn KillWait",
          [&] { return Metric("berth_webhook_kill_wait_seconds", kWebhookMetrics) == seconds; });
  };
  Defer([=] { await_kill_wait(30); });
  ReconfigureSlurm({"KillWait=20"});
  await_kill_wait(20);
  EXPECT_EQ(Admit(plain).object[kGrace], "14");
  EXPECT_THAT(Refusal(Ordinary().Label(kProfile, "slurm")),
              HasSubstr("14 or less in profile slurm"));
}

TEST_F(Identity, LimitsCoverEveryValueAndDefault) {
  EXPECT_NO_THROW(Admit(Pod("p").Sunk("user-id", "0").Sunk("priority", "9").Sunk("qos", "urgent")));
  EXPECT_THAT(Refusal(Ordinary().Label(kProfile, "strict")), HasSubstr("account is not set"));
  EXPECT_THAT(Refusal(Ordinary().Label(kProfile, "strict").Slinky("account", "research")),
              HasSubstr("use one of prod"));

  Impose("tenant");
  const auto member = [] { return Ordinary().Sunk("user-id", "2150"); };
  EXPECT_NO_THROW(Admit(member().Sunk("qos", "Normal")));
  const std::pair<Pod, std::string> refused[] = {
      {Ordinary(), R"(so the namespace's default is "root", which profile tenant does not allow)"},
      {Ordinary().Slinky("user-id", "2200"), "use one of 2001, 2100-2199"},
      {member().Sunk("group-id", "0"), R"(group-id is "0", which profile tenant does not allow)"},
      {member().Slinky("partition", "sandboxes,high"), "use one of sandboxes"},
      {member().Sunk("qos", "urgent"), "use one of normal"},
      {member().Sunk("reservation", "maintenance"), "it allows none"},
      {member().Slinky("priority", "9"), "profile tenant forbids"},
  };
  for (const auto& [pod, why] : refused) EXPECT_THAT(Refusal(pod), HasSubstr(why));
}

TEST_F(Help, WarnsOfLikelyMistakesAndAddsTolerations) {
  const auto [pod, warnings] = Admit(Pod("p"));
  EXPECT_EQ(warnings, "");
  EXPECT_THAT(pod["/spec/tolerations"], AllOf(HasSubstr("sunk.coreweave.com/lock"),
                                              HasSubstr("slinky.slurm.net/managed-node")));
  EXPECT_THAT(Admit(Pod("p").Sunk("partiton", "all")).warnings,
              HasSubstr("did you mean sunk.coreweave.com/partition?"));
  EXPECT_THAT(Admit(Pod("p").Set("/spec/containers/0/resources",
                                 R"({"limits": {"cpu": 2, "memory": "1Gi"}})"))
                  .warnings,
              HasSubstr("static CPU policy"));
  EXPECT_THAT(Refusal(Pod("p").Sunk("user-id", "-1")), HasSubstr("use a name, or a number"));
  EXPECT_THAT(Admit(Pod("p").Remove("/spec/containers/0/resources")).warnings,
              HasSubstr("cpu=1,memory=256Mi"));
}

TEST_F(Help, TemplatesAreJudgedWhenApplied) {
  for (const char* kind : {"Job", "CronJob", "Deployment", "StatefulSet"}) {
    EXPECT_THAT(Refusal(DryRun(Workload(kind, Pod("p").Grace(60)))),
                HasSubstr("its pods would be refused: terminationGracePeriodSeconds is 60"))
        << kind;
    EXPECT_THAT(
        Admit(Workload(kind, Ordinary().Label(kProfile, "slurm").Sunk("qoss", "x"))).warnings,
        HasSubstr("did you mean sunk.coreweave.com/qos?"))
        << kind;
  }

  // One that a later policy refuses can still be scaled down.
  Apply(Workload("Deployment", Ordinary()));
  Impose("tenant");
  Kubectl({"patch", "deployment", "w", "-p", R"({"spec": {"replicas": 0}})"});
  EXPECT_THAT(Refusal(TryKubectl({"set", "env", "deployment/w", "A=b"})), HasSubstr("user-id"));
}

TEST_F(Profiles, PinHowAndWhereAPodRuns) {
  const std::string classes = R"(apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: isolated}
handler: runc
overhead: {podFixed: {cpu: 250m, memory: 32Mi}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: isolated}
value: 7
)";
  Exec({"kubectl", "create", "-f-"}, classes);
  Defer([classes] { Exec({"kubectl", "delete", "-f-"}, classes); });
  const Pod pod = Ordinary().Label(kProfile, "isolated").Remove("/spec/containers/0/resources");
  Await("the API server to know the classes", [&] { return Admit(pod).object.Exists(); });
  Create(pod);
  const Object running = AwaitRunning("p");
  EXPECT_EQ(NodeOf(running), "n2");
  EXPECT_EQ(running["/spec/priority"] + " " + running["/spec/overhead/cpu"], "7 250m");
  EXPECT_EQ(ShowJob(JobOf(running))["MinMemoryNode"], "64M");
}

TEST_F(Profiles, ACopyOfABoundPodGetsAJobOfItsOwn) {
  Create(Pod("original"));
  const std::string job = JobOf(AwaitBound("original"));
  Kubectl({"debug", "original", "--copy-to=copy", "--keep-annotations",
           "--set-image=*=busybox:stable"});
  EXPECT_EQ(JobOf(AwaitRunning("copy")), AwaitPlaceholder("copy")["JobID"]);
  EXPECT_NE(JobOf(GetPod("copy")), job);
}

TEST_F(Profiles, AControllersEditOfAPinIsUndoneAndNotRefused) {
  Kubectl({"create", "configmap", "owner"});
  const std::string uid = Kubectl({"get", "configmap", "owner", "-o", "jsonpath={.metadata.uid}"});
  Kubectl({"create", "role", "editor", "--verb=get,patch", "--resource=pods"});
  Kubectl({"create", "rolebinding", "editor", "--role=editor",
           "--serviceaccount=" + Namespace() + ":default"});
  Create(
      Ordinary()
          .Label(kProfile, "slurm")
          .Set(
              "/metadata/ownerReferences",
              R"([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "controller": true, "uid": ")" +
                  uid + "\"}]"));
  Await("the controller's edit to be admitted", [&] {
    return TryKubectl({"--as=system:serviceaccount:" + Namespace() + ":default", "annotate",
                       "--overwrite", "pod", "p", kSunk + "partition=hpc-prod",
                       "example.com/seen=yes"})
               .status == 0;
  });
  const Object pod = GetPod("p");
  EXPECT_EQ(pod.Annotation(kSunk + "partition") + " " + pod.Annotation("example.com/seen"),
            "sandboxes yes");
}

}  // namespace
}  // namespace berth::e2e
