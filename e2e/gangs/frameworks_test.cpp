// Gangs as frameworks make them. These need nodes with four GPUs, and blocks.

#include <set>

#include "e2e/gangs/fixture.h"

namespace berth::e2e {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class Frameworks : public GangTest {};

TEST_F(Frameworks, PodsBeyondTheMinimumRunAndARollingUpdateFinishes) {
  MakePodGroup("g", 2);
  Defer([this] { Kubectl({"delete", "deployment", "g", "--wait=false"}); });
  Apply(R"({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "g"}, "spec":
      {"replicas": 4, "selector": {"matchLabels": {"app": "g"}}, "template": )" +
        Member("g", 0).Remove("/spec/restartPolicy").TemplateJson() + "}}");
  const std::vector<Object> first = AwaitPods("g", 4);
  const Words jobs = Each(first, JobOf);
  EXPECT_THAT(std::set(jobs.begin(), jobs.end()), testing::SizeIs(3));

  Kubectl({"set", "env", "deployment/g", "VERSION=2"});
  Kubectl({"rollout", "status", "--timeout=90s", "deployment/g"});
  for (const Object& pod : first) AwaitGone(NameOf(pod));
}

TEST_F(Frameworks, ALauncherAndTwoWholeGpuWorkersUseTwoNodes) {
  InstallCrds();
  Kubectl({"create", "-f", "examples/mpi-job.yaml"});
  const std::vector<Object> pods = AwaitPods("mpi", 3, "Succeeded");
  const auto host = [](const Object& pod) {
    return pod["/spec/hostname"] + "." + pod["/spec/subdomain"];
  };
  EXPECT_EQ(NodeOf(pods[0]), NodeOf(pods[1]));
  EXPECT_EQ(Kubectl({"logs", NameOf(pods[0])}),
            "mpirun --host " + host(pods[1]) + "," + host(pods[2]) + " train");
  EXPECT_EQ(pods[0].Annotation("berth.slurm/gpu-indexes"), "");
  EXPECT_THAT(Each(pods, JobOf), testing::Each(JobOf(pods[0])));
  const Record job = AwaitJobState(JobOf(pods[0]), "COMPLETED");
  EXPECT_EQ(job["NumNodes"], "2");
  EXPECT_THAT(job["AllocTRES"], HasSubstr("gres/gpu=8"));
}

// KubeRay is not installed: its pods are made here, from the example's templates.
TEST_F(Frameworks, TheExampleRayClusterHasItsHeadAndItsWorkersInTheirOwnPartitions) {
  InstallCrds();
  const auto objects =
      Object::Parse("[" +
                    Exec({"sh", "-c",
                          "kubectl patch --local -f examples/ray-cluster.yaml --type merge -p {} "
                          "-o json | jq -sc '.[]' | paste -sd,"}) +
                    "]")
          .Items("");
  Apply(objects.at(0)[""]);
  const auto make = [&](const std::string& name, const std::string& group) {
    const Object from = objects.at(1).At("/spec/" + group + "/template");
    return Pod(name)
        .Set("/metadata/labels", from["/metadata/labels"])
        .Set("/metadata/annotations", from["/metadata/annotations"])
        .Set("/spec/containers/0/resources", from["/spec/containers/0/resources"])
        .Label("app", "ray");
  };
  Create({make("head", "headGroupSpec"), make("worker-a", "workerGroupSpecs/0"),
          make("worker-b", "workerGroupSpecs/0")});
  EXPECT_THAT(Each(AwaitPods("ray", 3), NodeOf),
              ElementsAre(testing::AnyOf("n1", "n2"), "n3", "n4"));
}

TEST_F(Frameworks, UnderMaxNodesMembersShareANodeAndItsGpus) {
  MakeJob("packed", 4, GangTemplate().Gpus(2).Slinky("max-nodes", "2"));
  const std::vector<Object> pods = AwaitPods("packed", 4);
  EXPECT_EQ(ShowJob(JobOf(pods[0]))["NumNodes"], "2");
  EXPECT_EQ(NodeOf(pods[0]), NodeOf(pods[1]));
  EXPECT_THAT(
      Each(pods, [](const Object& pod) { return pod.Annotation("berth.slurm/gpu-indexes"); }),
      ElementsAre("0,1", "2,3", "0,1", "2,3"));
}

// PyTorch is not installed: a script in its place shows what it would be given.
TEST_F(Frameworks, TorchrunIsToldItsRankTheSizeAndTheFirstNode) {
  const std::string folder = SharedFolder() + "/" + Namespace();
  Exec({"install", "-D", "--mode=755", TempFile("#!/bin/sh\necho $1 $2 $3\n"),
        folder + "/torchrun"});
  const std::string patch = R"({"spec": {"template": {"spec": {
      "volumes": [{"name": "bin", "hostPath": {"path": ")" +
                            folder + R"("}}],
      "containers": [{"name": "worker", "image": "busybox:stable",
                      "env": [{"name": "PATH", "value": "/bin:/torch"}],
                      "volumeMounts": [{"name": "bin", "mountPath": "/torch"}]}]}}}})";
  Apply(Kubectl(
      {"patch", "--local", "-f", "examples/torchrun-job.yaml", "-o", "json", "--patch", patch}));
  Kubectl({"wait", "--for=condition=Complete", "--timeout=60s", "job/torchrun"});
  Words logs;
  std::string master;
  for (const Object& pod : Pods()) {
    logs.push_back(Kubectl({"logs", NameOf(pod)}));
    if (pod.Annotation("berth.slurm/rank") == "0") master = NodeOf(pod);
  }
  EXPECT_THAT(logs, UnorderedElementsAre("--nnodes=2 --node-rank=0 --master-addr=" + master,
                                         "--nnodes=2 --node-rank=1 --master-addr=" + master));
}

TEST_F(Frameworks, EachGroupOfTheExampleLeaderWorkerSetGetsABlock) {
  InstallCrds();
  const Object set =
      Object::Parse(Kubectl({"create", "-f", "examples/leader-worker-set.yaml", "-o", "json"}));
  const std::string pod_template = "/spec/leaderWorkerTemplate/workerTemplate";
  const auto make = [&](int group, int worker) {
    return LwsPod(group, worker)
        .Set("/spec", set[pod_template + "/spec"])
        .Sunk("segment", set.At(pod_template).Annotation("sunk.coreweave.com/segment"));
  };
  Create({make(0, 0), make(0, 1), make(1, 0), make(1, 1)});
  EXPECT_THAT(
      (std::vector{Each(AwaitPods("llm-0", 2), NodeOf), Each(AwaitPods("llm-1", 2), NodeOf)}),
      UnorderedElementsAre(Words{"n1", "n2"}, Words{"n3", "n4"}));

  Create(LwsPod(2, 0).Annotate("leaderworkerset.sigs.k8s.io/exclusive-topology", "rack"));
  AwaitEvent("llm-2", "SunkGangValidationFailed", "sunk.coreweave.com/segment");
}

}  // namespace
}  // namespace berth::e2e
