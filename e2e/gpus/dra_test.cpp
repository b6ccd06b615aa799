// Which devices pods and jobs have, as they see it from inside.

#include <gmock/gmock.h>

#include "e2e/support/fixture.h"

namespace berth::e2e {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Everything runs on n2, where Slurm's index 0 is /dev/nvidia3.
class Dra : public ClusterTest {
 protected:
  static std::string DeviceAt(const std::string& index) {
    return "/dev/nvidia" + std::to_string(3 - std::stoi(index));
  }

  std::string Report(const std::string& name) const {
    return SharedFolder() + "/" + Namespace() + "-" + name;
  }

  std::string AwaitReport(const std::string& name) const {
    Await(name + " to report", [&] { return ReadFile(Report(name)).ends_with('\n'); });
    return Split(ReadFile(Report(name)), '\n').at(0);
  }

  Pod Reporting(const std::string& name,
                const std::string& then = "trap 'exit 0' TERM; sleep 3600 & wait") const {
    return Pod(name)
        .Set("/spec/nodeSelector/kubernetes.io~1hostname", R"("n2")")
        .MountSharedFolder()
        .Script("echo /dev/nvidia[0-9]* >" + Report(name) + "; " + then);
  }

  // Returns its id.
  std::string StartJob(const std::string& name, int uid,
                       const Words& options = {"--gres=gpu:1"}) const {
    return Sbatch(Concat({"--nodelist=n2"}, options),
                  "echo $SLURM_JOB_GPUS >" + Report(name) + "; exec sleep 3600", uid);
  }

  std::vector<Object> Claims() const {
    return ApiGet("/apis/resource.k8s.io/v1/namespaces/" + Namespace() + "/resourceclaims").Items();
  }

  void MakeTemplate(const std::string& request) const {
    Apply(
        "---\n{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: t}, "
        "spec: {spec: {devices: {requests: [" +
        request + "]}}}}");
  }

  static Pod Claiming(Pod pod) {
    return pod.Set("/spec/resourceClaims", R"([{"name": "c", "resourceClaimTemplateName": "t"}])")
        .Set("/spec/containers/0/resources/claims", R"([{"name": "c"}])");
  }
};

// P is a pod and J a job. One user has the pods, and the other the jobs.
TEST_F(Dra, TwoPodsAndTwoJobsHoldFourDevicesInAnyOrderOfArrival) {
  for (const std::string order : {"ppjj", "pjpj", "pjjp", "jppj", "jpjp", "jjpp"}) {
    SCOPED_TRACE(order);
    Words devices;
    Words jobs;
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::string name = order + std::to_string(i);
      if (order[i] == 'j') {
        jobs.push_back(StartJob(name, 2002));
        devices.push_back(DeviceAt(AwaitReport(name)));
      } else {
        Create(Reporting(name).Gpus(1).Sunk("user-id", "2001"));
        devices.push_back(AwaitReport(name));
        EXPECT_EQ(DeviceAt(GetPod(name).Annotation("berth.slurm/gpu-indexes")), devices.back());
      }
    }
    EXPECT_THAT(devices, UnorderedElementsAre("/dev/nvidia0", "/dev/nvidia1", "/dev/nvidia2",
                                              "/dev/nvidia3"));
    Exec(Concat({"scancel"}, jobs));
    ApiSend("DELETE", "/api/v1/namespaces/" + Namespace() + "/pods");
    Await("the node to be free", [&] { return Queue().empty(); });
  }
  Await("every claim to go with its pod", [&] { return Claims().empty(); });
}

TEST_F(Dra, AGpuSandboxRunsBesideItsGpuParent) {
  const std::string parent = StartJob("parent", 2001, {"--gres=gpu:2"});
  ASSERT_EQ(AwaitReport("parent"), "0,1");
  Create(Reporting("sandbox")
             .Gpus(2)
             .Annotate("berth.slurm/parent-job", parent)
             .Remove("/spec/nodeSelector"));
  EXPECT_EQ(AwaitReport("sandbox"), "/dev/nvidia0 /dev/nvidia1");
  EXPECT_EQ(GetPod("sandbox").Annotation("berth.slurm/gpu-indexes"), "2,3");
  EXPECT_EQ(ShowJob(parent)["JobState"], "RUNNING");
}

TEST_F(Dra, APreemptorGetsAPodsDeviceOnlyAfterThePodHasStopped) {
  StartJob("others", 0, {"--gres=gpu:3", "--partition=high"});
  AwaitReport("others");
  // Each victim ignores SIGTERM, and writes until it is killed. Each preemptor writes once.
  const std::string log = TempFile();
  Exec({"chmod", "666", log});
  const auto victim = [&](const std::string& name) {
    Create(Reporting(name, "while true; do echo " + name + " >>" + log + "; sleep 0.2; done")
               .Gpus(1)
               .Sunk("user-id", "2001")
               .Grace(3));
    return AwaitReport(name);
  };

  const std::string device = victim("first");
  Sbatch({"--nodelist=n2", "--gres=gpu:1", "--partition=high"},
         "echo job >>" + log + "; echo $SLURM_JOB_GPUS >" + Report("job"), 2002);
  EXPECT_EQ(DeviceAt(AwaitReport("job")), device);
  AwaitGone("first");
  EXPECT_THAT(ReadFile(log), testing::EndsWith("first\njob\n"));

  EXPECT_EQ(victim("second"), device);
  Create(Reporting("pod", "echo pod >>" + log).Gpus(1).Sunk("partition", "high"));
  AwaitPhase("pod", "Succeeded");
  EXPECT_EQ(AwaitReport("pod"), device);
  AwaitGone("second");
  EXPECT_THAT(ReadFile(log), testing::EndsWith("second\npod\n"));
}

// The head selects nodes on which its workers may not run.
TEST_F(Dra, ACpuHeadAndTwoGpuWorkersHoldExactlyTwoGpus) {
  Exec({"kubectl", "apply", "-f", "e2e/gangs/crds.yaml"});
  Exec({"kubectl", "wait", "--for=condition=Established", "-f", "e2e/gangs/crds.yaml"});
  Apply(
      "---\n{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup, metadata: {name: ray}, "
      "spec: {minMember: 3}}");
  const auto member = [](Pod pod) { return pod.Label("scheduling.x-k8s.io/pod-group", "ray"); };
  const auto worker = [&](const std::string& name, const std::string& node) {
    return member(Reporting(name).Gpus(1))
        .Set("/spec/nodeSelector/kubernetes.io~1hostname", '"' + node + '"');
  };
  Create({member(Reporting("head")), worker("first", "n3"), worker("second", "n4")});
  EXPECT_EQ(AwaitReport("head"), "/dev/nvidia[0-9]*");
  for (const char* name : {"first", "second"})
    EXPECT_THAT(AwaitReport(name), testing::MatchesRegex("/dev/nvidia[0-9]"));
  const Words held = Split(Exec({"squeue", "--noheader", "--Format=tres-alloc:200"}), '\n');
  EXPECT_THAT(held, UnorderedElementsAre(HasSubstr("gres/gpu=2"), testing::Not(HasSubstr("gpu"))));
}

TEST_F(Dra, AGangGetsItsChannelsInOneBlock) {
  const std::string crd = "e2e/gpus/compute-domain-crd.yaml";
  Exec({"kubectl", "apply", "-f", crd});
  Exec({"kubectl", "wait", "--for=condition=Established", "-f", crd});
  // Slurm does not know that n2's channel is taken, and would choose the first block.
  MakeTemplate(
      "{name: channel, exactly: {deviceClassName: compute-domain-default-channel.nvidia.com}}");
  Create(Claiming(Reporting("holder")));
  AwaitRunning("holder");

  Kubectl({"create", "-f", "examples/compute-domain.yaml"});
  // What NVIDIA's controller makes of the ComputeDomain.
  Apply(R"(---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: training-channel},
    spec: {spec: {devices: {
      requests: [{name: channel, exactly: {deviceClassName: compute-domain-default-channel.nvidia.com}}],
      config: [{requests: [channel], opaque: {driver: compute-domain.nvidia.com, parameters: {
        apiVersion: resource.nvidia.com/v1beta1, kind: ComputeDomainChannelConfig, domainID: domain-7}}}]}}}})");
  Kubectl({"wait", "--for=condition=Complete", "--timeout=120s", "job/training"});
  Words nodes;
  for (const Object& pod : Pods("job-name=training")) {
    nodes.push_back(NodeOf(pod));
    EXPECT_EQ(Kubectl({"logs", pod["/metadata/name"]}),
              "/dev/nvidia0 /dev/nvidia1 /dev/nvidia2 /dev/nvidia3 "
              "/dev/nvidia-caps-imex-channels/channel0 domain-7");
  }
  EXPECT_THAT(nodes, ElementsAre("n3", "n4"));
}

TEST_F(Dra, ARestartBetweenClaimAndBindingLosesNothing) {
  const std::string policy = R"(
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: no-bindings},
 spec: {validations: [{expression: 'false', message: not yet}], matchConstraints: {resourceRules: [
   {apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: no-bindings},
 spec: {policyName: no-bindings, validationActions: [Deny]}})";
  const auto allow_bindings = [=] {
    Exec({"kubectl", "delete", "--ignore-not-found", "-f", "-"}, "---" + policy);
  };
  Defer(allow_bindings);
  Apply("---" + policy);
  Create(Pod("probe").Scheduler("nobody"));
  Await("the policy to hold", [&] {
    const std::string path = "/api/v1/namespaces/" + Namespace() + "/pods/probe/binding?dryRun=All";
    return Contains(TryKubectl({"create", "--raw", path, "-f", "-"},
                               R"({"metadata": {"name": "probe"}, "target": {"name": "n1"}})")
                        .err,
                    "not yet");
  });

  StartJob("job", 2002);
  AwaitReport("job");
  Create(Reporting("pod").Gpus(1));
  AwaitUnscheduled("pod", "not yet");
  Kill("scheduler");
  const std::string job = AwaitPlaceholder("pod")["JobID"];
  const Object claim = Claims().at(0);
  ASSERT_EQ(claim["/status/allocation/devices/results/0/device"], "gpu-2");
  allow_bindings();
  Start("scheduler");

  EXPECT_EQ(AwaitReport("pod"), "/dev/nvidia2");
  EXPECT_EQ(JobOf(GetPod("pod")), job);
  ASSERT_EQ(Claims().size(), 1);
  EXPECT_EQ(Claims()[0]["/metadata/uid"], claim["/metadata/uid"]);
  Delete("pod");
  Await("the claim to go", [&] { return Claims().empty(); });
}

TEST_F(Dra, APodThatHasFinishedOrWasDeletedAfterItsClaimLeavesItsGpusToTheNext) {
  Create(Reporting("finished", "true").Gpus(4));
  AwaitPhase("finished", "Succeeded");
  Create(Reporting("deleted").Gpus(4));
  AwaitRunning("deleted");
  Kubectl({"delete", "pod", "deleted", "--cascade=foreground"});
  Create(Reporting("last").Gpus(4));
  AwaitRunning("last");
  EXPECT_TRUE(GetPod("finished").Exists());
}

TEST_F(Dra, APodAsksByAClaimOrByItsClass) {
  Kubectl({"create", "-f", "examples/gpu-claim.yaml"});
  Create(Reporting("class").Set(
      "/spec/containers/0/resources/limits/deviceclass.resource.kubernetes.io~1gpu.nvidia.com",
      "1"));
  const std::string job = JobOf(AwaitPhase("gpu-claim", "Succeeded"));
  EXPECT_THAT(Split(Kubectl({"logs", "gpu-claim"}), ' '), testing::SizeIs(2));
  EXPECT_THAT(AwaitSacct(job, "COMPLETED")["AllocTRES"], HasSubstr("gres/gpu=2"));

  // This kubelet is too old to pass on what a class's name asks for, so the claim must tell.
  const Object pod = AwaitRunning("class");
  AwaitEvent("class", "DevicesNotInjected", "That needs 1.35");
  const std::string device =
      Kubectl({"get", "resourceclaim", pod["/status/extendedResourceClaimStatus/resourceClaimName"],
               "-ojsonpath={.status..device}"});
  EXPECT_EQ("/dev/nvidia" + device.substr(4), DeviceAt(pod.Annotation("berth.slurm/gpu-indexes")));
}

TEST_F(Dra, EachContainerGetsItsOwnGpusAndAnInitContainerBorrowsThem) {
  const auto container = [&](const std::string& name) {
    const Pod pod =
        Reporting(name, "true").Gpus(1).Set("/spec/containers/0/name", '"' + name + '"');
    return Object::Parse(pod.Json())["/spec/containers/0"];
  };
  Create(Reporting("pod")
             .Set("/spec/containers", "[" + container("a") + "," + container("b") + "]")
             .Set("/spec/initContainers/0", container("init")));
  EXPECT_THAT((Words{AwaitReport("a"), AwaitReport("b")}),
              UnorderedElementsAre("/dev/nvidia2", "/dev/nvidia3"));
  EXPECT_EQ(AwaitReport("init"), AwaitReport("a"));
}

TEST_F(Dra, WhatBerthCannotHonourIsRefusedByName) {
  MakeTemplate("{name: gpu, firstAvailable: [{name: any, deviceClassName: gpu.nvidia.com}]}");
  Create(Claiming(Pod("pod")));
  AwaitUnscheduled("pod", "has \"firstAvailable\", which Berth does not support");
  EXPECT_THAT(Placeholders("pod"), IsEmpty());
}

TEST_F(Dra, WhereTheOrderIsInDoubtAPodGetsAllOfTheGpusOrNone) {
  const Output doctor =
      TryExec({"berth-scheduler", "--config", StateFolder() + "/berth/base.yaml", "doctor"});
  EXPECT_THAT(doctor.out, HasSubstr("pods get the GPUs that Slurm grants, by DRA"));
  EXPECT_THAT(doctor.out, HasSubstr("a pod gets all of the GPUs or none on n2\n"));

  Restart("scheduler", "gpus: {indexOrder: auto}");
  Create(Reporting("some").Gpus(1));
  AwaitUnscheduled("some", "gpus.indexOrder");
  Create({Reporting("all").Gpus(4), Pod("elsewhere").Gpus(1)});
  EXPECT_EQ(AwaitReport("all"), "/dev/nvidia0 /dev/nvidia1 /dev/nvidia2 /dev/nvidia3");
  EXPECT_NE(NodeOf(AwaitRunning("elsewhere")), "n2");
  EXPECT_THAT(Placeholders("some"), IsEmpty());
}

}  // namespace
}  // namespace berth::e2e
