#pragma once

#include <gmock/gmock.h>

#include <algorithm>

#include "e2e/support/fixture.h"

namespace berth::e2e {

class GangTest : public ClusterTest {
 protected:
  // A Job would replace the pods that the base class removes.
  void TearDown() override {
    Defer([this] { Kubectl({"delete", "jobs,statefulsets", "--all", "--wait=false"}); });
    ClusterTest::TearDown();
  }

  static void InstallCrds() {
    Exec({"kubectl", "apply", "-f", "e2e/gangs/crds.yaml"});
    Exec({"kubectl", "wait", "--for=condition=Established", "-f", "e2e/gangs/crds.yaml"});
  }

  void MakePodGroup(const std::string& name, int size) const {
    InstallCrds();
    Apply("apiVersion: scheduling.x-k8s.io/v1alpha1\nkind: PodGroup\nmetadata: {name: " + name +
          "}\nspec: {minMember: " + std::to_string(size) + "}");
  }

  // Named GROUP-INDEX, and labelled app=GROUP.
  static Pod Member(const std::string& group, int index) {
    return Pod(group + "-" + std::to_string(index))
        .Label("scheduling.x-k8s.io/pod-group", group)
        .Label("app", group);
  }

  // A leader is llm-GROUP and its workers llm-GROUP-INDEX.
  static Pod LwsPod(int group, int worker) {
    const std::string prefix = "leaderworkerset.sigs.k8s.io/";
    const std::string leader = "llm-" + std::to_string(group);
    Pod pod(worker == 0 ? leader : leader + "-" + std::to_string(worker));
    if (worker != 0) pod.Annotate(prefix + "leader-name", leader);
    return pod.Label("app", leader)
        .Label(prefix + "name", "llm")
        .Label(prefix + "group-index", std::to_string(group))
        .Label(prefix + "group-key", "key-of-" + leader)
        .Label(prefix + "worker-index", std::to_string(worker))
        .Label(prefix + "template-revision-hash", "5c5fcdfb44")
        .Annotate(prefix + "size", "2");
  }

  // An Indexed Job whose pods are labelled app=NAME.
  void MakeJob(const std::string& name, int size, Pod pod) const {
    const std::string count = std::to_string(size);
    Apply(R"({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": ")" + name +
          R"("}, "spec": {"completionMode": "Indexed", "completions": )" + count +
          R"(, "parallelism": )" + count + R"(, "template": )" +
          pod.Label("app", name).TemplateJson() + "}}");
  }

  static Pod GangTemplate() { return Pod("").Annotate("berth.slurm/gang", "true"); }

  // Waits for `size` pods labelled app=NAME in that phase, and returns them by name.
  std::vector<Object> AwaitPods(const std::string& name, std::size_t size,
                                const std::string& phase = "Running") const {
    std::vector<Object> pods;
    Await(std::to_string(size) + " pods of " + name + " to be " + phase, [&] {
      pods = Pods("app=" + name);
      std::erase_if(pods, [&](const Object& pod) {
        return pod["/status/phase"] != phase || !pod["/metadata/deletionTimestamp"].empty();
      });
      return pods.size() == size;
    });
    return pods;
  }

  static Words Each(const std::vector<Object>& pods, std::string (*field)(const Object&)) {
    Words values;
    for (const Object& pod : pods) values.push_back(field(pod));
    return values;
  }

  static std::string NameOf(const Object& pod) { return pod["/metadata/name"]; }

  // The pods have one Slurm job, and one of its nodes each, in its order. Returns the job.
  static std::string ExpectOneAllocation(const std::vector<Object>& pods) {
    const std::string job = JobOf(pods.at(0));
    EXPECT_THAT(Each(pods, JobOf), testing::Each(job));
    const std::string nodes = Exec({"scontrol", "show", "hostnames", ShowJob(job)["NodeList"]});
    EXPECT_EQ(Each(pods, NodeOf), Split(nodes, '\n'));
    return job;
  }

  static std::string Occupy(const std::string& node) {
    std::string job = Sbatch({"--exclusive", "--nodelist=" + node});
    AwaitJobState(job, "RUNNING");
    return job;
  }

  // The unfinished jobs of this test's pods.
  std::vector<Record> OurJobs() const {
    std::vector<Record> jobs = Queue();
    std::erase_if(jobs,
                  [&](const Record& job) { return !job["Name"].starts_with(Namespace() + "/"); });
    return jobs;
  }

  // Waits until Slurm has looked at `count` jobs of this test and left them waiting.
  void AwaitQueued(std::size_t count) const {
    Await(std::to_string(count) + " placeholders to be queued", [&] {
      const std::vector<Record> jobs = OurJobs();
      return jobs.size() == count && std::all_of(jobs.begin(), jobs.end(), [](const Record& job) {
               return job["State"] == "PENDING" && job["Reason"] != "None";
             });
    });
  }
};

}  // namespace berth::e2e
