// A site's plugins and admission policies change or refuse what Berth asks for.

#include "e2e/faults/fixture.h"

namespace berth::e2e {
namespace {

using testing::HasSubstr;

class SiteRules : public FaultTest {
 protected:
  void UseJobSubmitPlugin(const std::string& body) {
    WriteFile(StateFolder() + "/slurm/job_submit.lua",
              "function slurm_job_submit(job)\n" + body + "\nreturn slurm.SUCCESS\nend\n" +
                  "function slurm_job_modify() return slurm.SUCCESS end\n");
    Defer([] { Dev({"restart", "slurmctld"}); });
    ReconfigureSlurm({"JobSubmitPlugins=lua"});
    Dev({"restart", "slurmctld"});
  }
};

TEST_F(SiteRules, APluginThatReplacesTheCommentDisturbsNoPodAndLeaksNoJob) {
  UseJobSubmitPlugin("job.comment = 'checked'");
  const std::string kept = Run(OnN1("kept"));
  const std::string deleted = Run(OnN1("deleted").Grace(1));
  EXPECT_EQ(ShowJob(kept)["Comment"], "checked");
  Kill("scheduler");
  Kubectl({"delete", "pod", "deleted"});
  Start("scheduler");
  AwaitJobState(deleted, "COMPLETED");
  ExpectUnharmed("kept", kept);
  Delete("kept");
  AwaitJobState(kept, "COMPLETED");
}

TEST_F(SiteRules, AJobThatAPluginMadeTooSmallGetsNoPod) {
  UseJobSubmitPlugin("job.min_mem_per_node = 16");
  Create(Pod("pod"));
  EXPECT_THAT(AwaitUnscheduled("pod", "Slurm granted"), HasSubstr("16 MiB"));
  EXPECT_EQ(NodeOf(GetPod("pod")), "");
}

TEST_F(SiteRules, ADeniedBindingReachesThePodAndItsJobIsGivenBack) {
  const std::string policy = TempFile(R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-binding}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}]
  validations: [{expression: "false", message: site policy forbids it}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-binding}
spec: {policyName: no-binding, validationActions: [Deny]}
)");
  const Words lift = {"kubectl", "delete", "--ignore-not-found", "-f", policy};
  Defer([=] { Exec(lift); });
  Exec({"kubectl", "create", "-f", policy});
  Restart("scheduler", "scheduler: {nodeWaitTimeout: 3s}");
  Await("the API server to use the policy", [&] {
    const std::string path = "/api/v1/namespaces/" + Namespace() + "/pods/probe/binding";
    return Contains(TryKubectl({"create", "--raw", path + "?dryRun=All", "-f", "-"},
                               R"({"metadata": {"name": "probe"}, "target": {"name": "n1"}})")
                        .err,
                    "site policy");
  });
  Create(Pod("pod").Gpus(2));
  const std::string job = AwaitPlaceholder("pod")["JobID"];
  AwaitEvent("pod", "FailedScheduling", "site policy forbids it");
  AwaitJobState(job, "CANCELLED");
  EXPECT_THAT(Exec({"scontrol", "show", "job", job}), HasSubstr("withdrawn=1"));
  Exec(lift);
  AwaitRunning("pod");
}

}  // namespace
}  // namespace berth::e2e
