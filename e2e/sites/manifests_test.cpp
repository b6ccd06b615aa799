// Workloads as people apply them, and what they may cost Slurm.

#include "e2e/sites/fixture.h"

namespace berth::e2e {
namespace {

class Manifests : public SiteTest {
 protected:
  static std::string Controller(const std::string& kind, const std::string& name, Pod pod,
                                const std::string& annotations = "{}") {
    return R"({"apiVersion": "apps/v1", "kind": ")" + kind + R"(", "metadata": {"name": ")" + name +
           R"(", "annotations": )" + annotations +
           R"(}, "spec": {"selector": {"matchLabels": {"app": ")" + name + R"("}}, "template": )" +
           pod.Label("app", name).Remove("/spec/restartPolicy").Grace(1).TemplateJson() + "}}";
  }

  Record AwaitJobOf(const std::string& app) const {
    std::vector<Object> pods;
    Await("a pod of " + app, [&] { return !(pods = Pods("app=" + app)).empty(); });
    return ShowJob(JobOf(AwaitBound(pods[0]["/metadata/name"])));
  }
};

TEST_F(Manifests, APodTakesAnnotationsFromItsOwnersOrIsWarned) {
  const std::string settings = R"({"slurmjob.slinky.slurm.net/user-id": "2002",
    "slurmjob.slinky.slurm.net/partition": "batch", "slurmjob.slinky.slurm.net/timelimit": "90m"})";
  Apply(Controller("Deployment", "web", Pod("").Sunk("timeout", "5"), settings));
  Apply(Controller("StatefulSet", "db", Pod(""), settings));
  Create(Pod("ray").Set("/metadata/ownerReferences",
                        R"([{"apiVersion": "ray.io/v1", "kind": "RayCluster",
    "name": "ray", "uid": "1", "controller": true}])"));
  for (const auto& [app, limit] : {std::pair("web", "00:05:00"), std::pair("db", "01:30:00")}) {
    const Record job = AwaitJobOf(app);
    EXPECT_THAT(job["UserId"], HasSubstr("(2002)"));
    EXPECT_EQ(job["Partition"] + " " + job["TimeLimit"], std::string("batch ") + limit);
  }
  AwaitEvent("ray", "SlurmWarning", "Annotations on the pod's RayCluster, if any, are ignored");
  Kubectl({"delete", "deployment/web", "statefulset/db", "--wait=false"});
}

TEST_F(Manifests, AControllerWhosePodsDieAtOnceIsBackedOff) {
  // The kubelet refuses the sysctl, and the ReplicaSet replaces each pod that has failed.
  Apply(Controller("ReplicaSet", "doomed",
                   Pod("").Set("/spec/securityContext",
                               R"({"sysctls": [{"name": "kernel.msgmax", "value": "1"}]})")));
  Await("two pauses", [&] {
    return Split(Kubectl({"get", "events", "--field-selector=reason=SlurmBackOff", "-oname"}), '\n')
               .size() >= 2;
  });
  Kubectl({"delete", "replicaset/doomed", "--wait=false"});
  EXPECT_LE(JobsMade(), 10U);
}

TEST_F(Manifests, EqualPodsThatCanNeverFitLeaveFewFailedJobs) {
  const auto tests = [] { return Metric(R"(berth_slurm_calls_total{call="will_run")"); };
  std::vector<Pod> pods;
  for (int i = 0; i < 30; ++i) {
    pods.push_back(
        OfAUser("bad-" + std::to_string(i)).Sunk("constraints", "east").Sunk("partition", "batch"));
  }
  Create(pods);
  AwaitUnscheduled("bad-29", "Requested node configuration is not available");
  Await("Berth to test the request again", [&] { return tests() >= 2; });
  EXPECT_LE(JobsMade(), 5U);
}

TEST_F(Manifests, OnlyAPodThatANewNodeWouldHelpIsCalledUnschedulable) {
  Create({Pod("held").Sunk("priority", "0"),
          Pod("picky").Set("/spec/nodeSelector", R"({"pool": "new"})")});
  AwaitUnscheduled("held", "JobHeld");
  AwaitUnscheduled("picky", "0/4 nodes");
  EXPECT_EQ(GetPod("held").Condition("PodScheduled")["/reason"], "WaitingForSlurm");
  EXPECT_EQ(GetPod("picky").Condition("PodScheduled")["/reason"], "Unschedulable");
}

}  // namespace
}  // namespace berth::e2e
